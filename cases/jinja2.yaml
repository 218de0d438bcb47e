format: 1
id: CVE-2025-27516
description: The attr filter reaches str.format and leaves the sandbox.
python: "3.11"
pypi:
  name: jinja2
  vulnerable:
    version: 3.1.5
    sha256: 8fefff8dc3034e27bb80d67c671eb8a9bc424c0ef4c0826edbff304cceff43bb
  fixed:
    version: 3.1.6
    sha256: 0137fb05990d35f1275a587e9aee6d56da821fc83491a0fb838183be43f66d6d
tests:
  suite: [tests]
