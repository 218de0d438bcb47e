format: 1
id: CVE-2024-53981
description: Bytes outside the boundaries are logged one at a time, which stalls the parser.
python: "3.11"
pypi:
  name: python-multipart
  vulnerable:
    version: 0.0.17
    sha256: 41330d831cae6e2f22902704ead2826ea038d0419530eadff3ea80175aec5538
  fixed:
    version: 0.0.18
    sha256: 7a68db60c8bfb82e460637fa4750727b45af1d5e2ed215593f917f64694d34fe
tests:
  suite: [tests]
