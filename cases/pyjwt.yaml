format: 1
id: CVE-2022-29217
description: Some public keys are accepted as HMAC secrets.
python: "3.11"
pypi:
  name: pyjwt
  vulnerable:
    version: 2.3.0
    sha256: b888b4d56f06f6dcd777210c334e69c737be74755d3e5e9ee3fe67dc18a0ee41
  fixed:
    version: 2.4.0
    sha256: d42908208c699b3b973cbeb01a969ba6a96c821eefb1c5bfe4c390c01d67abba
tests:
  suite: [tests]
