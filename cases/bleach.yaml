format: 1
id: CVE-2021-23980
description: Markup inside comments survives cleaning, which allows mutation XSS.
python: "3.11"
pypi:
  name: bleach
  vulnerable:
    version: 3.2.3
    sha256: c6ad42174219b64848e2e2cd434e44f56cd24a93a9b4f8bc52cfed55a1cd5aad
  fixed:
    version: 3.3.0
    sha256: 98b3170739e5e83dd9dc19633f074727ad848cbedb6026708c8ac2d3b697a433
tests:
  suite: [tests]
