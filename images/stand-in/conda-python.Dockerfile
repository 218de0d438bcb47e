# Python from conda-forge, in a folder of its own so that its libraries do not shadow Debian's.
FROM system

COPY python /opt/python
RUN ln -s /opt/python/bin/python* /opt/python/bin/pip* /usr/local/bin/ \
 && (python -m compileall -qq -x '/(test|tests|site-packages)/' /opt/python/lib || true)
