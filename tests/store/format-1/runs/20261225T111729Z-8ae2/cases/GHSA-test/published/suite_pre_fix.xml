<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="2" failures="0" skipped="0" tests="2" time="0.293" timestamp="2026-12-25T11:19:35.797591+00:00" hostname="localhost"><testcase classname="" name="examples.test_app" time="0.000"><error message="collection failure">ImportError while importing test module '/case/workspaces/GHSA-test/project/examples/test_app.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
examples/test_app.py:1: in &lt;module&gt;
    import a_framework_that_nobody_declares
E   ModuleNotFoundError: No module named 'a_framework_that_nobody_declares'</error></testcase><testcase classname="" name="tests.test_lib" time="0.000"><error message="collection failure">ImportError while importing test module '/case/workspaces/GHSA-test/project/tests/test_lib.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_lib.py:2: in &lt;module&gt;
    import socket, pytest, ownlib
E   ModuleNotFoundError: No module named 'ownlib'</error></testcase></testsuite></testsuites>