"""Mutable records that Python and kernels share, passed as one pointer.

Numba's own records fit badly: a jitclass is not cached, and tuples and StructRefs count references to
every array that a helper touches. A `Struct` keeps its NumPy arrays alive on the Python side and mirrors
their addresses in a table of 64-bit cells, from which kernels borrow them at no cost.

    class Stack(Struct):
        items: Int32s
        size: int

    @kernel
    def push(stack: Stack, item: int) -> None:
        reserve(stack, "items", stack.size + 1)
        stack.items[stack.size] = item
        stack.size += 1

Fields are `int`, `float`, `bool`, the array types below, or other structs; numbers start at zero and arrays
empty. Kernels may assign to numbers only, and cannot return a struct or one of its arrays. An array held in
a local variable dangles after a `reserve` of its field, so read the field again after any call that may
grow it. Attributes that the class does not annotate are ordinary Python ones, unseen by kernels.
"""

import ctypes
import inspect
from typing import Annotated, Any, NamedTuple, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)
from numpy.typing import NDArray

Bools = Annotated[NDArray[np.bool_], types.boolean[::1]]
Int32s = Annotated[NDArray[np.int32], types.int32[::1]]
Int64s = Annotated[NDArray[np.int64], types.int64[::1]]
Float32s = Annotated[NDArray[np.float32], types.float32[::1]]
Float64s = Annotated[NDArray[np.float64], types.float64[::1]]
Int32Rows = Annotated[NDArray[np.int32], types.int32[:, ::1]]
Int64Rows = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Float32Rows = Annotated[NDArray[np.float32], types.float32[:, ::1]]
Float64Rows = Annotated[NDArray[np.float64], types.float64[:, ::1]]

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
_OWNER_CELL = 0
_CELL = ir.IntType(64)


class _Field(NamedTuple):
    type: Any
    cell: int
    """A number or a struct takes one cell. An array takes its address, then its shape."""


class _StructType(types.Type):
    def __init__(self, owner: type) -> None:
        self.owner = owner
        super().__init__(f"{owner.__module__}.{owner.__qualname__}")

    def field(self, name: str) -> _Field:
        return self.owner._fields[name]  # type: ignore[attr-defined]


class Struct:
    """Subclasses annotate their fields. Keyword arguments of the constructor set them."""

    _fields: dict[str, _Field]
    _empty: dict[str, NDArray[Any]]
    """The first value of each array field."""
    _n_cells: int
    _ints: memoryview
    _numba_type_: _StructType

    def __init_subclass__(cls) -> None:
        cls._fields, cls._n_cells, cls._numba_type_ = {}, _OWNER_CELL + 1, _StructType(cls)
        for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
            if annotation in _NUMBERS:
                field_type = _NUMBERS[annotation]
                setattr(cls, name, _number_property(annotation, cls._n_cells))
            else:
                is_struct = isinstance(annotation, type)
                field_type = annotation._numba_type_ if is_struct else get_args(annotation)[1]
            cls._fields[name] = _Field(field_type, cls._n_cells)
            cls._n_cells += 1 + getattr(field_type, "ndim", 0)
        arrays = {name: own.type for name, own in cls._fields.items() if isinstance(own.type, types.Array)}
        cls._empty = {name: np.zeros((0,) * kind.ndim, kind.dtype.name) for name, kind in arrays.items()}

    def __init__(self, **fields: Any) -> None:
        table = np.zeros(self._n_cells, np.int64)
        table[_OWNER_CELL] = id(self)
        vars(self).update(self._empty, _ints=table.data, _floats=table.view(np.float64).data)
        vars(self)["_address"] = _address_of(table)
        for name, value in fields.items():
            self.__setattr__(name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        empty, field = self._empty.get(name), self._fields.get(name)
        if field and empty is not None:
            value = np.ascontiguousarray(value, empty.dtype)
            if value.ndim != empty.ndim:
                raise TypeError(f"{name} needs {empty.ndim} dimensions, not {value.ndim}")
            for cell, number in enumerate((_address_of(value), *value.shape), field.cell):
                self._ints[cell] = number
        elif field and type(field.type) is _StructType:
            self._ints[field.cell] = value._address
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        names = (self._fields.keys() | vars(self).keys()) - {"_ints", "_floats", "_address"}
        return {name: getattr(self, name) for name in sorted(names)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Struct.__init__(self, **state)

    def _grow(self, name: str, size: int) -> None:
        old = getattr(self, name)
        new = np.zeros((max(size, 2 * len(old), 128), *old.shape[1:]), old.dtype)
        new[: len(old)] = old
        setattr(self, name, new)


def _address_of(array: NDArray[Any]) -> int:
    if array.size and array.flags.writeable:
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))  # far quicker than `array.ctypes`
    return array.ctypes.data


def _number_property(kind: type, cell: int) -> property:
    view = "_floats" if kind is float else "_ints"

    def read(struct: Struct) -> Any:
        return kind(getattr(struct, view)[cell])

    def write(struct: Struct, value: Any) -> None:
        getattr(struct, view)[cell] = kind(value)

    return property(read, write)


def reserve(struct: Struct, name: str, size: int) -> None:
    """Make the array field `name` (a literal) at least `size` rows long. New rows are zero."""
    if len(getattr(struct, name)) < size:
        struct._grow(name, size)


def call_method(struct: Struct, name: str) -> None:
    """Take the GIL and call the Python method `name` (a literal). What it raises leaves the kernel."""
    getattr(struct, name)()


# What follows teaches Numba the above.


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct_type: _StructType) -> None:
        super().__init__(manager, struct_type, _CELL.as_pointer())


@unbox(_StructType)
def _unbox(struct_type: _StructType, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "_address")
    table = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _CELL.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(table)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct_type: _StructType, name: str) -> Any:
        return struct_type.field(name).type


def _cell(builder: Any, table: Any, cell: int, content: Any = _CELL) -> Any:
    return builder.bitcast(builder.gep(table, [_CELL(cell)]), content.as_pointer())


@lower_getattr_generic(_StructType)
def _read_field(context: Any, builder: Any, struct_type: _StructType, table: Any, name: str) -> Any:
    from numba.np.arrayobj import populate_array  # slow to import, and needed only to compile

    field_type, cell = struct_type.field(name)
    if field_type == types.boolean:
        return builder.icmp_signed("!=", builder.load(_cell(builder, table, cell)), _CELL(0))
    if not isinstance(field_type, types.Array):
        return builder.load(_cell(builder, table, cell, context.get_value_type(field_type)))
    item = context.get_data_type(field_type.dtype)
    item_size = _CELL(context.get_abi_sizeof(item))
    shape = [builder.load(_cell(builder, table, cell + 1 + axis)) for axis in range(field_type.ndim)]
    strides = [builder.mul(length, item_size) for length in shape[1:]] + [item_size]
    data = builder.load(_cell(builder, table, cell, item.as_pointer()))
    array = context.make_array(field_type)(context, builder)
    return populate_array(array, data, shape, strides, item_size, meminfo=None)._getvalue()


@lower_setattr_generic(_StructType)
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field_type, cell = signature.args[0].field(name)
    if field_type not in _NUMBERS.values():
        raise TypeError(f"a kernel cannot replace the field {name}")
    value = context.cast(builder, args[1], signature.args[1], field_type)
    if field_type == types.boolean:
        value = builder.zext(value, _CELL)
    builder.store(value, _cell(builder, args[0], cell, value.type))


def _call_owner(
    context: Any, builder: Any, table: Any, method: str, name: str = "", size: Any = None
) -> None:
    """Emit `owner.method()`, or `owner.method(name, size)`, and pass on any exception."""
    python = context.get_python_api(builder)
    gil = python.gil_ensure()
    owner = builder.load(_cell(builder, table, _OWNER_CELL, python.pyobj))
    args = []
    if name:
        text = context.insert_const_string(builder.module, name)
        args = [python.string_from_string(text), python.long_from_longlong(size)]
    result = python.call_method(owner, method, args)
    for reference in (*args, result):
        python.decref(reference)
    python.gil_release(gil)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        context.call_conv.return_exc(builder)


@type_callable(reserve)
def _type_reserve(context: Any) -> Any:
    return lambda struct, name, size: types.void if isinstance(name, types.StringLiteral) else None


@lower_builtin(reserve, _StructType, types.StringLiteral, types.Integer)
def _emit_reserve(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    struct_type, name, size_type = signature.args
    size = context.cast(builder, args[2], size_type, types.int64)
    length = builder.load(_cell(builder, args[0], struct_type.field(name.literal_value).cell + 1))
    with cgutils.if_unlikely(builder, builder.icmp_signed("<", length, size)):
        _call_owner(context, builder, args[0], "_grow", name.literal_value, size)
    return context.get_dummy_value()


@type_callable(call_method)
def _type_call_method(context: Any) -> Any:
    return lambda struct, name: types.void if isinstance(name, types.StringLiteral) else None


@lower_builtin(call_method, _StructType, types.StringLiteral)
def _emit_call_method(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _call_owner(context, builder, args[0], signature.args[1].literal_value)
    return context.get_dummy_value()
