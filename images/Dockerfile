# The image of the built-in cases, and of any case that names no Dockerfile of its own.
# The auditor replaces the tag with the case's Python version.
FROM python:3.11
