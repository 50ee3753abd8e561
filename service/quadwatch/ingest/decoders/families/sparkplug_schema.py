"""The fields of Sparkplug B's protobuf schema that hold readings and their units. The runtime skips the others."""

from collections.abc import Callable
from functools import cache
from typing import Any

from quadwatch.domain.errors import Refused

# Number, name and type; a type in capitals is a message.
_SCHEMA = {
    "Payload": ((1, "timestamp", "uint64"), (2, "metrics", "Metric")),
    "Template": ((2, "metrics", "Metric"), (5, "is_definition", "bool")),
    "Properties": ((1, "keys", "bytes"), (2, "values", "Property")),
    "Property": ((8, "text", "bytes"),),
    "Metric": (
        (1, "name", "bytes"),
        (2, "alias", "uint64"),
        (3, "timestamp", "uint64"),
        (4, "datatype", "uint32"),
        (7, "is_null", "bool"),
        (9, "properties", "Properties"),
        (10, "int_value", "uint32"),
        (11, "long_value", "uint64"),
        (12, "float_value", "float"),
        (13, "double_value", "double"),
        (14, "boolean_value", "bool"),
        (15, "string_value", "bytes"),
        (18, "template_value", "Template"),
    ),
}


def parse(data: bytes) -> Any:
    from_string, decode_error = _parser()
    try:
        return from_string(data)
    except decode_error:
        raise Refused("bad_protobuf", "the payload is not a Sparkplug B message") from None


@cache
def _parser() -> tuple[Callable[[bytes], Any], type[Exception]]:
    """With the error that it raises. protobuf is slow to import, and most sites never need it."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    from google.protobuf.message import DecodeError

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for number, name, kind in fields:
            label = kinds.LABEL_REPEATED if name in ("metrics", "keys", "values") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if kind in _SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if name.endswith("_value"):
                field.oneof_index = 0
        if message_name == "Metric":
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload")).FromString, DecodeError
