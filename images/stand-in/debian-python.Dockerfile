# Debian's own Python, open to pip as the official image's is. Debian packages idlelib and tkinter apart from it.
FROM system

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        idle python-is-python3 python3-dev python3-pip python3-tk python3-venv \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /usr/lib/python3*/EXTERNALLY-MANAGED
