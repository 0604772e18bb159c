"""Makes Volatility's symbol table for the guest's kernel, from its BTF and its list of symbols."""

import base64
import json
import struct
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from lab import machine
from lab.base import Base

Json = dict[str, Any]


class Kind(IntEnum):
    """The kinds of type, as in the kernel's Documentation/bpf/btf.rst."""

    VOID = 0
    INT = 1
    POINTER = 2
    ARRAY = 3
    STRUCT = 4
    UNION = 5
    ENUM = 6
    FORWARD = 7
    TYPEDEF = 8
    VOLATILE = 9
    CONST = 10
    RESTRICT = 11
    FUNCTION = 12
    PROTOTYPE = 13
    VARIABLE = 14
    SECTION = 15
    FLOAT = 16
    DECLARATION_TAG = 17
    TYPE_TAG = 18
    ENUM64 = 19


ALIASES = {Kind.TYPEDEF, Kind.VOLATILE, Kind.CONST, Kind.RESTRICT, Kind.TYPE_TAG}
# What follows a type's header: one row, or a row for each member.
ONE_ROW = {Kind.INT: "<I", Kind.ARRAY: "<III", Kind.VARIABLE: "<I", Kind.DECLARATION_TAG: "<i"}
MEMBER_ROWS = {
    Kind.STRUCT: "<III",
    Kind.UNION: "<III",
    Kind.ENUM: "<Ii",
    Kind.ENUM64: "<Iq",
    Kind.PROTOTYPE: "<II",
    Kind.SECTION: "<III",
}
SIGNED, BOOLEAN = 1 << 24, 4 << 24


def _struct(name: str) -> Json:
    return {"kind": "struct", "name": name}


def _pointer(to: Json) -> Json:
    return {"kind": "pointer", "subtype": to}


def _array(of: Json, count: int) -> Json:
    return {"kind": "array", "subtype": of, "count": count}


LONG = {"kind": "base", "name": "long unsigned int"}
# BTF does not give the types of global variables. These are the ones that Volatility's plugins read.
VARIABLES = {
    "_etext": LONG,
    "_text": LONG,
    "bpf_kallsyms": _struct("list_head"),
    "cap_last_cap": {"kind": "base", "name": "int"},
    "ftrace_list_end": _struct("ftrace_ops"),
    "ftrace_mod_maps": _struct("list_head"),
    "ftrace_ops_list": _pointer(_struct("ftrace_ops")),
    "idt_table": _array(_struct("gate_struct"), 256),
    "init_files": _struct("files_struct"),
    "init_mm": _struct("mm_struct"),
    "init_net": _struct("net"),
    "init_task": _struct("task_struct"),
    "iomem_resource": _struct("resource"),
    "keyboard_notifier_list": _struct("atomic_notifier_head"),
    "mod_tree": _struct("mod_tree_root"),
    "module_kset": _pointer(_struct("kset")),
    "modules": _struct("list_head"),
    "net_namespace_list": _struct("list_head"),
    "prb": _pointer(_struct("printk_ringbuffer")),
    "prog_idr": _struct("idr"),
    "socket_file_ops": _struct("file_operations"),
    "sockfs_dentry_operations": _struct("dentry_operations"),
    "taint_flags": _array(_struct("taint_flag"), 19),
    "tty_drivers": _struct("list_head"),
    "vmemmap_base": LONG,
}


@dataclass
class Type:
    kind: Kind
    name: str = ""
    # A size in bytes, or for some kinds the number of another type.
    size_or_type: int = 0
    flag: bool = False
    rows: tuple[tuple[int, ...], ...] = ()


class Types:
    """The types of one BTF file."""

    def __init__(self, btf: bytes) -> None:
        header, types_at, types_length, strings_at = struct.unpack_from("<IIII", btf, 4)
        self._strings = btf[header + strings_at :]
        self._types = [Type(Kind.VOID, "void")]
        offset = header + types_at
        while offset < header + types_at + types_length:
            offset = self._read_type(btf, offset)
        self._name_types()

    def _read_type(self, btf: bytes, offset: int) -> int:
        name, info, size_or_type = struct.unpack_from("<III", btf, offset)
        kind = Kind(info >> 24 & 0x1F)
        row = struct.Struct(ONE_ROW.get(kind) or MEMBER_ROWS.get(kind, ""))
        count = info & 0xFFFF if kind in MEMBER_ROWS else 1
        rows = tuple(row.unpack_from(btf, offset + 12 + index * row.size) for index in range(count))
        self._types.append(Type(kind, self._string(name), size_or_type, bool(info >> 31), rows))
        return offset + 12 + count * row.size

    def _string(self, offset: int) -> str:
        return self._strings[offset : self._strings.index(0, offset)].decode()

    def _name_types(self) -> None:
        """A nameless type takes the name of its typedef. Any other, and any second of a name, gets a number."""
        for alias in self._types:
            if alias.kind == Kind.TYPEDEF and not self._types[alias.size_or_type].name:
                self._types[alias.size_or_type].name = alias.name
        taken = set()
        for number, type_ in enumerate(self._types):
            if type_.kind in (Kind.STRUCT, Kind.UNION, Kind.ENUM, Kind.ENUM64):
                if not type_.name or type_.name in taken:
                    type_.name = f"unnamed_{number}"
                taken.add(type_.name)

    def reference(self, number: int) -> Json:
        type_ = self._types[number]
        while type_.kind in ALIASES:
            type_ = self._types[type_.size_or_type]
        match type_.kind:
            case Kind.POINTER:
                return _pointer(self.reference(type_.size_or_type))
            case Kind.ARRAY:
                element, _, count = type_.rows[0]
                return _array(self.reference(element), count)
            case Kind.STRUCT | Kind.FORWARD:
                return _struct(type_.name)
            case Kind.UNION:
                return {"kind": "union", "name": type_.name}
            case Kind.ENUM | Kind.ENUM64:
                return {"kind": "enum", "name": type_.name}
            case Kind.PROTOTYPE:
                return {"kind": "function"}
        return {"kind": "base", "name": type_.name}

    def base_types(self) -> Json:
        found = {"void": _base("void", 0), "pointer": _base("int", 8)}
        for type_ in self._of(Kind.INT):
            encoding = type_.rows[0][0]
            kind = "bool" if encoding & BOOLEAN else "char" if "char" in type_.name else "int"
            found[type_.name] = _base(kind, type_.size_or_type, bool(encoding & SIGNED))
        for type_ in self._of(Kind.FLOAT):
            found[type_.name] = _base("float", type_.size_or_type, signed=True)
        return found

    def enums(self) -> Json:
        bases = {1: "unsigned char", 2: "short unsigned int", 4: "int", 8: "long int"}
        return {
            type_.name: {
                "size": type_.size_or_type,
                "base": bases[type_.size_or_type],
                "constants": {self._string(name): value for name, value in type_.rows},
            }
            for type_ in self._of(Kind.ENUM, Kind.ENUM64)
        }

    def user_types(self) -> Json:
        return {
            type_.name: {"kind": type_.kind.name.lower(), "size": type_.size_or_type, "fields": self._fields(type_)}
            for type_ in self._of(Kind.STRUCT, Kind.UNION)
        }

    def _fields(self, type_: Type) -> Json:
        fields = {}
        for index, (name, member, place) in enumerate(type_.rows):
            width, bit = divmod(place, 1 << 24) if type_.flag else (0, place)
            field: Json = {"type": self.reference(member), "offset": bit // 8}
            if width:
                field["type"] = {
                    "kind": "bitfield",
                    "bit_position": bit % 8,
                    "bit_length": width,
                    "type": field["type"],
                }
            if not name and not width:
                field["anonymous"] = True
            fields[self._string(name) or f"unnamed_field_{index}"] = field
        return fields

    def _of(self, *kinds: Kind) -> list[Type]:
        return [type_ for type_ in self._types if type_.kind in kinds]


def _base(kind: str, size: int, signed: bool = False) -> Json:
    return {"kind": kind, "size": size, "signed": signed, "endian": "little"}


def symbol_table(btf: bytes, kallsyms: str, banner: bytes) -> Json:
    """The addresses must be those of a kernel that was booted with `nokaslr`."""
    types = Types(btf)
    user_types = types.user_types()
    clock = next(name for name, type_ in user_types.items() if list(type_["fields"]) == ["seq", "timekeeper"])
    variables = VARIABLES | {"tk_core": _struct(clock)}

    symbols: Json = {}
    for line in kallsyms.splitlines():
        address, _, name, *module = line.split()
        if not module:
            symbols.setdefault(name, {"address": int(address, 16)})
    for name in variables.keys() & symbols.keys():
        symbols[name]["type"] = variables[name]
    symbols["linux_banner"] |= {
        "type": _array({"kind": "base", "name": "char"}, len(banner) + 1),
        "constant_data": base64.b64encode(banner + b"\0").decode(),
    }
    return {
        "metadata": {"format": "6.2.0", "producer": {"name": "postmortem-lab", "version": "1.0.0"}, "linux": {}},
        "base_types": types.base_types(),
        "user_types": user_types,
        "enums": types.enums(),
        "symbols": symbols,
    }


def write(base: Base, path: Path) -> None:
    with machine.start(base, base.installed(), base.folder / "console.log", "nokaslr") as guest:
        btf = guest.run("mount -t sysfs sysfs /sys; cat /sys/kernel/btf/vmlinux")
        table = symbol_table(btf, guest.run("cat /proc/kallsyms").decode(), guest.run("cat /proc/version"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(table, sort_keys=True))
