"""Results as JSON, and the schema that describes them."""

import json
from typing import Any

from auditor.store.documents import adapter


def document(value: Any) -> Any:
    return adapter(type(value)).dump_python(value, mode="json")


def to_json(value: Any) -> str:
    return json.dumps(document(value), indent=2) + "\n"


def schema_of(kind: type) -> str:
    return json.dumps(adapter(kind).json_schema(mode="serialization"), indent=2) + "\n"
