format: 1
id: CVE-2025-54121
description: A large multipart upload blocks the event loop while it rolls over to disk.
python: "3.11"
pypi:
  name: starlette
  vulnerable:
    version: 0.47.1
    sha256: aef012dd2b6be325ffa16698f9dc533614fb1cebd593a906b90dc1025529a79b
  fixed:
    version: 0.47.2
    sha256: 6ae9aa5db235e4846decc1e7b79c4f346adf41e9777aebeb49dfd09bbd7023d8
tests:
  suite: [tests]
