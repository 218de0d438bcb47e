format: 1
id: CVE-2024-4340
description: A deeply nested list ends in a RecursionError.
python: "3.11"
pypi:
  name: sqlparse
  vulnerable:
    version: 0.4.4
    sha256: d446183e84b8349fa3061f0fe7f06ca94ba65b426946ffebe6e3e8295332420c
  fixed:
    version: 0.5.0
    sha256: 714d0a4932c059d16189f58ef5411ec2287a4360f17cdd0edd2d09d4c5087c93
tests:
  suite: [tests]
