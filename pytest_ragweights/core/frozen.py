"""The bases of every immutable value."""

from typing import Any, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

T = TypeVar("T")


class Frozen(BaseModel):
    # Building validators on first use keeps a cached run's start short.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Packed(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A value of which a large run holds hundreds of thousands. It can stand in a field of a model.

    It is read five times as fast as a model, and the garbage collector, which the user's app needs, never
    has to visit it. So it must hold nothing that could refer back to it. Its constructor checks nothing.
    """

    @classmethod
    def __get_pydantic_core_schema__(cls, _: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        fields = {
            field.name: core_schema.typed_dict_field(
                handler.generate_schema(field.type), required=field.required
            )
            for field in msgspec.structs.fields(cls)
        }
        return core_schema.no_info_wrap_validator_function(
            lambda value, validated: value if type(value) is cls else cls(**validated(value)),
            core_schema.typed_dict_schema(fields, cls=cls),
            serialization=core_schema.plain_serializer_function_ser_schema(msgspec.to_builtins),
            ref=cls.__name__,
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(schema["schema"])


def always_written(default: T) -> T:
    """The default of a field that is stored even then, since users' programs read it."""
    return msgspec.field(default_factory=lambda: default)
