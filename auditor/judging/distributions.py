"""The reviewed table of well-known distributions, by the module that each provides.

A name that is not listed is never guessed: anyone can register a module's name on an index.
"""

from packaging.utils import canonicalize_name

# The distribution has the module's name, with hyphens for underscores.
_NAMESAKES = """
    aiodns aiofiles aiohttp aiohttp_cors aiomysql aioquic aioredis aioresponses aiosmtpd aiosqlite alembic
    altair anyio appdirs aresponses argcomplete arrow asgi_lifespan asgiref astroid astropy asttokens
    async_generator async_timeout asyncpg asyncssh asynctest authlib babel bcrypt betamax bidict black
    bleach blinker blockbuster bokeh boto boto3 botocore bottle brotli brotlicffi build cachelib cachetools
    cattrs cbor2 celery certifi cffi chardet charset_normalizer cheroot cherrypy click cloudpickle colorama
    configobj coverage cryptography cssselect curio cycler daphne dask ddt decorator deepdiff defusedxml
    deprecated dill dirty_equals diskcache distlib distro django django_redis docker docopt docutils dulwich
    ecdsa elasticsearch email_validator eventlet exceptiongroup execnet faker fakeredis falcon fastapi
    fastavro fastjsonschema feedparser filelock flaky flask flask_babel flask_cors flask_login
    flask_sqlalchemy flask_wtf flexmock freezegun frozenlist fsspec future genshi gevent graphviz greenlet
    gunicorn h11 h2 h5py hpack html5lib httpbin httpcore httplib2 httpretty httptools httpx httpx_sse
    huggingface_hub humanize hypercorn hyperframe hypothesis idna ijson imageio importlib_metadata
    importlib_resources iniconfig inline_snapshot invoke ipykernel iso8601 isodate itsdangerous jedi jinja2
    jmespath joblib jsonpatch jsonpickle jsonpointer jsonschema jupyter_client jupyter_core jupyter_server
    jwcrypto keyring kombu kubernetes ldap3 lightgbm loguru lxml lxml_html_clean lz4 mako markdown
    markupsafe marshmallow matplotlib mistune mkdocs mock mongomock more_itertools moto mpmath msgpack
    msgspec multidict mypy mypy_extensions nbconvert nbformat nest_asyncio netaddr networkx nltk nose numba
    numpy oauthlib objgraph openai openpyxl orjson outcome packaging pandas parameterized paramiko passlib
    pathspec peewee pendulum pexpect pika pkginfo platformdirs plotly pluggy polars pook pretend
    prometheus_client prompt_toolkit psutil psycopg ptyprocess pyarrow pyasn1 pyasn1_modules pycountry
    pycparser pycurl pydantic pydantic_core pydantic_settings pyfakefs pygments pymongo pymysql pyotp
    pyparsing pypdf pyperclip pyquery pyramid pytest pytest_aiohttp pytest_asyncio pytest_bdd
    pytest_benchmark pytest_cases pytest_check pytest_codspeed pytest_cov pytest_django pytest_env
    pytest_examples pytest_flask pytest_httpbin pytest_httpserver pytest_httpx pytest_jupyter
    pytest_localserver pytest_mock pytest_randomly pytest_recording pytest_regressions pytest_rerunfailures
    pytest_socket pytest_subprocess pytest_subtests pytest_timeout pytest_tornasync pytest_trio
    pytest_twisted pytest_unordered python_multipart pytz qrcode quart rdflib redis referencing regex
    reportlab requests requests_mock requests_oauthlib requests_toolbelt responses respx rfc3986 rich rsa
    safetensors sanic scipy seaborn selenium semver sentry_sdk service_identity setuptools shapely
    simplejson six sniffio socksio sortedcontainers soupsieve sphinx sqlalchemy sqlalchemy_utils sqlparse
    starlette statsmodels structlog sybil sympy syrupy tabulate tblib tenacity termcolor testfixtures
    testpath testscenarios testtools threadpoolctl time_machine tinycss2 toml tomli tomli_w tomlkit toolz
    torch tornado tqdm traitlets trio trustme twisted typeguard typer typing_extensions typing_inspect
    tzdata tzlocal ujson unidecode urllib3 uvicorn uvloop validators virtualenv voluptuous waitress watchdog
    watchfiles wcwidth webencodings webob websockets webtest werkzeug wheel wrapt wsproto wtforms xarray
    xgboost xlrd xmlschema xmltodict xxhash yarl zipp zstandard
"""

_RENAMED = {
    "_cffi_backend": "cffi",
    "_pytest": "pytest",
    "allauth": "django-allauth",
    "argon2": "argon2-cffi",
    "attr": "attrs",
    "attrs": "attrs",
    "azure.core": "azure-core",
    "azure.identity": "azure-identity",
    "azure.storage.blob": "azure-storage-blob",
    "backports.zoneinfo": "backports.zoneinfo",
    "bs4": "beautifulsoup4",
    "bson": "pymongo",
    "cattr": "cattrs",
    "corsheaders": "django-cors-headers",
    "cpuinfo": "py-cpuinfo",
    "Crypto": "pycryptodome",
    "Cryptodome": "pycryptodomex",
    "cv2": "opencv-python-headless",
    "Cython": "Cython",
    "dateutil": "python-dateutil",
    "django_filters": "django-filter",
    "dns": "dnspython",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "engineio": "python-engineio",
    "factory": "factory-boy",
    "fontTools": "fonttools",
    "fpdf": "fpdf2",
    "git": "GitPython",
    "github": "PyGithub",
    "google.api_core": "google-api-core",
    "google.auth": "google-auth",
    "google.cloud.bigquery": "google-cloud-bigquery",
    "google.cloud.storage": "google-cloud-storage",
    "google.oauth2": "google-auth",
    "google.protobuf": "protobuf",
    "googleapiclient": "google-api-python-client",
    "graphql": "graphql-core",
    "grpc": "grpcio",
    "hamcrest": "PyHamcrest",
    "IPython": "ipython",
    "jose": "python-jose",
    "jwt": "PyJWT",
    "ldap": "python-ldap",
    "magic": "python-magic",
    "markdown_it": "markdown-it-py",
    "mpl_toolkits": "matplotlib",
    "multipart": "python-multipart",
    "MySQLdb": "mysqlclient",
    "nacl": "PyNaCl",
    "OpenSSL": "pyOpenSSL",
    "opentelemetry.sdk": "opentelemetry-sdk",
    "opentelemetry.trace": "opentelemetry-api",
    "PIL": "Pillow",
    "pkg_resources": "setuptools",
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "pylab": "matplotlib",
    "pymdownx": "pymdown-extensions",
    "pytest_lazy_fixtures": "pytest-lazy-fixtures",
    "pytest_lazyfixture": "pytest-lazy-fixture",
    "re_assert": "re-assert",
    "rest_framework": "djangorestframework",
    "ruamel.yaml": "ruamel.yaml",
    "saml2": "pysaml2",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "socketio": "python-socketio",
    "socks": "PySocks",
    "vcr": "vcrpy",
    "websocket": "websocket-client",
    "xdist": "pytest-xdist",
    "yaml": "PyYAML",
    "zmq": "pyzmq",
    "zope.component": "zope.component",
    "zope.event": "zope.event",
    "zope.interface": "zope.interface",
    "zope.schema": "zope.schema",
    "zope.testing": "zope.testing",
    "zope.testrunner": "zope.testrunner",
}

# Each is a program that tests run, and comes with the distribution of the same name.
PYTHON_TOOLS = (
    "black",
    "coverage",
    "flake8",
    "hatch",
    "isort",
    "mypy",
    "nox",
    "pdm",
    "poetry",
    "pylint",
    "pytest",
    "ruff",
    "tox",
)

_BY_MODULE = {module: module.replace("_", "-") for module in _NAMESAKES.split()} | _RENAMED


def known_distribution(module: str) -> str | None:
    """Return the distribution behind a dotted module name, or None if the table does not list it."""
    parts = module.split(".")
    prefixes = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
    return next((_BY_MODULE[prefix] for prefix in prefixes if prefix in _BY_MODULE), None)


def known_modules(distribution: str) -> tuple[str, ...]:
    """Return the modules that the table lists for a distribution, however its name is spelled."""
    wanted = canonicalize_name(distribution)
    return tuple(module for module, name in _BY_MODULE.items() if canonicalize_name(name) == wanted)
