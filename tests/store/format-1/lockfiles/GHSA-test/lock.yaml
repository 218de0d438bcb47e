format: 1
harness: vul4py
case: GHSA-test
platform: linux/amd64
fingerprint: 08629fee379b1b5c8bac725254dea079
sources:
  vulnerable: 797639cb29b5780b45939a4e17c15ab2cab4a429
  fixed: 5e448e4b94b6dbafc89b5734d46d3e2f4e5edf68
recipe:
  python: '3.11'
  project: gate
  requirements:
  - requirement: ownlib
    origin: pyproject.toml [dependency-groups] test
    inferred: false
  - requirement: flit_core>=3.4
    origin: the project's build requirements
    inferred: false
  - requirement: pip
    origin: the harness's own set-up
    inferred: false
  - requirement: setuptools
    origin: the harness's own set-up
    inferred: false
  - requirement: wheel
    origin: the harness's own set-up
    inferred: false
  - requirement: pytest
    origin: the harness's own set-up
    inferred: false
  overriding: []
  indexes: []
  preparation: []
  finishing: []
  build_variables: {}
  build_flags: []
  test_variables: {}
  security_command: null
  suite_command: null
  dropped_files:
  - examples/test_app.py
  restored_files: []
  data_files:
  - tests/data/path.txt
  excluded:
  - test: tests/test_lib.py::test_download
    cause: network_required
    reason: 'socket.gaierror: [Errno -3] Temporary failure in name resolution'
versions:
  date: '2025-06-01T12:00:00Z'
  dates:
    ownlib: '2025-05-20T00:00:00Z'
  held_back:
  - ownlib
  preferred_origin: null
pins:
  resolver: pip-compile
  undated: []
proof:
  run_id: 20261225T111729Z-8ae2
  status: OK
  oracle: usable
  flips: 1
  runtime: docker
  image: sha256:00e43a592d7719867e131a64fe939900a4436173b3d23b877ba073ac876d9462
  emulated: false
