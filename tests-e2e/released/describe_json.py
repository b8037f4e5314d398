"""Describes JSON Schemas and JSON values, leaving out titles and descriptions."""

from typing import Any

from compatibility import Facts, Interface

Schema = dict[str, Any]


def describe_tools(tools: list[Schema]) -> Interface:
    """The arguments and results of the tools in a `tools/list` answer."""
    interface: Interface = {}
    for tool in tools:
        interface |= describe_schema(tool["name"], tool["inputSchema"])
        interface |= describe_schema(f"{tool['name']} result", tool["outputSchema"], is_result=True)
    return interface


def describe_schema(name: str, root: Schema, *, is_result: bool = False) -> Interface:
    """A subject for the schema, and one for each property and item under it."""
    interface: Interface = {}

    def visit(subject: str, schema: Schema) -> None:
        options = _options(schema, root)
        interface[subject] = _result_facts(options) if is_result else _argument_facts(options)
        for option in options:
            for key, field in option.get("properties", {}).items():
                visit(f"{subject}.{key}", field)
            if "items" in option:
                visit(f"{subject}[]", option["items"])

    visit(name, root)
    return interface


def describe_value(subject: str, value: object) -> Interface:
    """The fields of a printed result. A list is described by the first object in it."""
    interface: Interface = {subject: {"returns": [type(value).__name__]}}
    if isinstance(value, dict):
        for key, field in value.items():
            interface |= describe_value(f"{subject}.{key}", field)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        interface |= describe_value(f"{subject}[]", value[0])
    return interface


def _options(schema: Schema, root: Schema) -> list[Schema]:
    """The schemas that a value may match, with references and unions resolved."""
    if "$ref" in schema:
        return _options(root["$defs"][schema["$ref"].removeprefix("#/$defs/")], root)
    if "anyOf" in schema:
        return [option for each in schema["anyOf"] for option in _options(each, root)]
    if isinstance(schema.get("type"), list):
        return [schema | {"type": each} for each in schema["type"]]
    return [schema]


def _argument_facts(options: list[Schema]) -> Facts:
    facts = _choices(options)
    facts["offers"] = _types(options)
    facts["requires"] = _required(options)
    for option in options:
        for key in option.keys() & {"minimum", "minLength", "minItems"}:
            facts["minimum"] = option[key]
        for key in option.keys() & {"maximum", "maxLength", "maxItems"}:
            facts["maximum"] = option[key]
    return facts


def _result_facts(options: list[Schema]) -> Facts:
    facts = _choices(options)
    facts["returns"] = _types(options)
    # A required field of a result is a promise, where a required argument is a demand.
    facts["offers"] = _required(options)
    return facts


def _types(options: list[Schema]) -> list[str]:
    return [option.get("type", "any") for option in options]


def _required(options: list[Schema]) -> list[str]:
    return [name for option in options for name in option.get("required", [])]


def _choices(options: list[Schema]) -> Facts:
    values = [value for option in options for value in option.get("enum", [])]
    values += [option["const"] for option in options if "const" in option]
    return {"choices": [str(value) for value in values]} if values else {}
