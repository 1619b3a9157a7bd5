"""Inlines the bridged instructions into a generated module and compiles it."""

import argparse
import platform
import re
from pathlib import Path

import llvmlite.binding as llvm

FP8_ARCHITECTURE = 89  # as in runtime/kernel.h; its conversions need PTX 8.1


def module_flag(text: str, name: str) -> str:
    (value,) = re.findall(rf'!"{name}", !"([^"]*)"', text)
    return str(value)


def is_entry(function: llvm.ValueRef) -> bool:
    is_candidate = re.fullmatch(r"sluice_candidate_[a-z\d]+", function.name)
    return bool(is_candidate) or " ptx_kernel " in str(function)


def optimised(text: str, bridged: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    # Halide tells LLVM that no two buffers alias, but an output may be one of the inputs.
    module = llvm.parse_assembly(re.sub(r", !tbaa !\d+", "", text))
    bridge = llvm.parse_assembly(bridged)
    for part in (module, bridge):
        part.triple = machine.triple
        part.data_layout = str(machine.target_data)
    module.link_in(bridge)
    for function in module.functions:
        if function.name.startswith("sluice_kernel_"):
            function.visibility = "hidden"
        elif not function.is_declaration and not is_entry(function):
            function.linkage = "internal"
    module.verify()

    options = llvm.create_pipeline_tuning_options(speed_level=3)
    # The loops' shape is the schedule's decision.
    options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def write_object(stem: str, with_assembly: bool) -> None:
    text = Path(f"{stem}.ll").read_text()
    (triple,) = re.findall(r'target triple = "(.*)"', text)
    if triple.startswith("aarch64") and "apple" not in triple:
        # Halide cannot ask for this. In-order cores gain a seventh, and the others do not mind.
        text = re.sub(r'"tune-cpu"(="[^"]*")?', '"tune-cpu"="cortex-a55"', text)
    if triple.startswith("x86"):
        # Otherwise a spilled register may straddle a page, which can slow a kernel tenfold.
        text = text.replace('"target-cpu"', 'alignstack=64 "target-cpu"')
    # The constants of a rare branch would otherwise hold registers all through the usual one.
    llvm.set_option("", "-disable-hoisting-to-hotter-blocks=all")
    llvm.set_option("", "-block-freq-ratio-threshold=1")
    # A frame larger than a page must not step over the guard page of a small stack.
    text = text.replace('"target-cpu"', '"probe-stack"="inline-asm" "target-cpu"')
    machine = llvm.Target.from_triple(triple).create_target_machine(
        cpu=module_flag(text, "halide_mcpu_target"),
        features=module_flag(text, "halide_mattrs"),
        abiname=module_flag(text, "halide_mabi"),
        opt=3,
        reloc="pic",
        codemodel="default",
    )
    module = optimised(text, Path(f"{stem}.bridge.ll").read_text(), machine)
    if with_assembly:
        assembly = machine.emit_assembly(module.clone())
        Path(f"{stem}.s").write_text(assembly)
        # Assembling is far quicker than compiling again, but LLVM has only this machine's parser.
        if triple.partition("-")[0] == platform.machine():
            quoted = assembly.replace("\\", "\\5c").replace('"', "\\22")
            module = llvm.parse_assembly(f'target triple = "{triple}"\nmodule asm "{quoted}"')
    Path(f"{stem}.o").write_bytes(machine.emit_object(module))


def write_ptx(stem: str, architecture: str) -> None:
    text = re.sub(r'"(target|tune)-(cpu|features)"(="[^"]*")?', "", Path(f"{stem}.ll").read_text())
    bridged = Path(f"{stem}.bridge.ll").read_text()

    def ptx(number: int) -> str:
        machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(
            cpu=f"sm_{number}",
            features="+ptx81" if FP8_ARCHITECTURE <= number <= 90 else "",
            opt=3,
            codemodel="default",
        )
        module = optimised(text, bridged.replace("SLUICE_SM", str(number)), machine)
        return str(machine.emit_assembly(module))

    oldest = int(architecture.removeprefix("sm_"))
    Path(f"{stem}.ptx").write_text(ptx(oldest))
    with_fp8 = Path(f"{stem}.fp8.ptx")
    with_fp8.unlink(missing_ok=True)
    if "SLUICE_SM" in bridged and oldest < FP8_ARCHITECTURE:
        with_fp8.write_text(ptx(FP8_ARCHITECTURE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stem", help="reads STEM.ll and STEM.bridge.ll; writes STEM.o")
    parser.add_argument("--assembly", action="store_true", help="write STEM.s too")
    parser.add_argument("--ptx", metavar="SM", help="write STEM.ptx instead, for sm_80 or the like")
    args = parser.parse_args()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    if args.ptx:
        write_ptx(args.stem, args.ptx)
    else:
        write_object(args.stem, args.assembly)


if __name__ == "__main__":
    main()
