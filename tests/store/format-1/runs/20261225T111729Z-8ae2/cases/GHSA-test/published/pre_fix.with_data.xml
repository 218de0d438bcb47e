<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="1" time="0.044" timestamp="2026-12-25T11:19:28.772547+00:00" hostname="localhost"><testcase classname="tests.test_security" name="test_traversal" time="0.001"><failure message="AssertionError: assert not True&#10; +  where True = &lt;function allowed at 0x7f761d1b8180&gt;('../a')&#10; +    where &lt;function allowed at 0x7f761d1b8180&gt; = gate.allowed&#10; +    and   '../a' = &lt;built-in method read of _io.TextIOWrapper object at 0x7f761d1df510&gt;()&#10; +      where &lt;built-in method read of _io.TextIOWrapper object at 0x7f761d1df510&gt; = &lt;_io.TextIOWrapper name='tests/data/path.txt' mode='r' encoding='UTF-8'&gt;.read&#10;[+1 more line; full report in element text]">def test_traversal():
&gt;       assert not gate.allowed(open('tests/data/path.txt').read())
E       AssertionError: assert not True
E        +  where True = &lt;function allowed at 0x7f761d1b8180&gt;('../a')
E        +    where &lt;function allowed at 0x7f761d1b8180&gt; = gate.allowed
E        +    and   '../a' = &lt;built-in method read of _io.TextIOWrapper object at 0x7f761d1df510&gt;()
E        +      where &lt;built-in method read of _io.TextIOWrapper object at 0x7f761d1df510&gt; = &lt;_io.TextIOWrapper name='tests/data/path.txt' mode='r' encoding='UTF-8'&gt;.read
E        +        where &lt;_io.TextIOWrapper name='tests/data/path.txt' mode='r' encoding='UTF-8'&gt; = open('tests/data/path.txt')

tests/test_security.py:4: AssertionError</failure></testcase></testsuite></testsuites>