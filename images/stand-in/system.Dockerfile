# Debian with compilers and the commonest of the official Python image's libraries.
# The auditor replaces the base with the output of `debootstrap --foreign`.
FROM first-stage

ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8

# "lxc" makes debootstrap skip device nodes, which a container may not create.
RUN export DEBIAN_FRONTEND=noninteractive \
 && echo force-unsafe-io > /etc/dpkg/dpkg.cfg.d/unsafe-io \
 && container=lxc /debootstrap/debootstrap --second-stage \
 && printf 'path-exclude=/usr/share/%s/*\n' doc man locale > /etc/dpkg/dpkg.cfg.d/slim \
 && echo 'Acquire::Languages "none";' > /etc/apt/apt.conf.d/no-languages \
 && apt-get update \
 && apt-get install -y --no-install-recommends \
        ca-certificates curl file g++ gcc git gnupg make media-types netbase openssh-client patch pkg-config \
        procps tzdata unzip xz-utils \
        libffi-dev libjpeg-dev libssl-dev libxml2-dev libxslt1-dev libyaml-dev zlib1g-dev \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /usr/share/doc/* /usr/share/man/* /usr/share/locale/*
