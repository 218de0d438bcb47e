<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="1" time="0.062" timestamp="2026-12-25T11:19:26.687434+00:00" hostname="localhost"><testcase classname="tests.test_security" name="test_traversal" time="0.001"><failure message="FileNotFoundError: [Errno 2] No such file or directory: 'tests/data/path.txt'">def test_traversal():
&gt;       assert not gate.allowed(open('tests/data/path.txt').read())
                                ^^^^^^^^^^^^^^^^^^^^^^^^^^^
E       FileNotFoundError: [Errno 2] No such file or directory: 'tests/data/path.txt'

tests/test_security.py:4: FileNotFoundError</failure></testcase></testsuite></testsuites>