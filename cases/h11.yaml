format: 1
id: CVE-2025-43859
description: Any two bytes are accepted as the end of a chunk, which allows request smuggling.
python: "3.11"
pypi:
  name: h11
  vulnerable:
    version: 0.15.0
    sha256: 2a7db2d2beffd4e6c6bbe3a64305ab77d89087976e8aed8fdcff4b054744e72f
  fixed:
    version: 0.16.0
    sha256: 4e35b956cf45792e4caa5885e69fba00bdbc6ffafbfa020300e549b208ee5ff1
tests:
  suite: [h11/tests]
