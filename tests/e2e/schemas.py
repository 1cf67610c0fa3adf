"""The shipped JSON Schemas, through a validator that is not ours."""

from jsonschema import Draft202012Validator
from referencing import Registry, Resource
from support import BUILD, read_json

SCHEMAS = {path.name: read_json(path) for path in (BUILD / "share/bagcheck/schemas").glob("*.json")}
REGISTRY = Registry().with_resources(
    (schema["$id"], Resource.from_contents(schema)) for schema in SCHEMAS.values()
)


def violations(kind, document):
    validator = Draft202012Validator({"$ref": f"{kind}.schema.json"}, registry=REGISTRY)
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(document)]
