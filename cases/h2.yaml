format: 1
id: CVE-2025-57804
description: Line breaks in headers allow request splitting.
python: "3.11"
pypi:
  name: h2
  vulnerable:
    version: 4.2.0
    sha256: c8a52129695e88b1a0578d8d2cc6842bbd79128ac685463b887ee278126ad01f
  fixed:
    version: 4.3.0
    sha256: 6c59efe4323fa18b47a632221a1888bd7fde6249819beda254aeca909f221bf1
tests:
  suite: [tests]
