"""Inlines the bridged instructions into a generated module; writes its object and assembly."""

import argparse
import re
from pathlib import Path

import llvmlite.binding as llvm


def parse_kernels(text: str) -> llvm.ModuleRef:
    # Halide tells LLVM that no two buffers alias, but an output may be one of the inputs.
    return llvm.parse_assembly(re.sub(r", !tbaa !\d+", "", text))


def module_flag(text: str, name: str) -> str:
    (value,) = re.findall(rf'!"{name}", !"([^"]*)"', text)
    return str(value)


def finish(stem: str) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    text = Path(f"{stem}.ll").read_text()
    module = parse_kernels(text)
    bridge = llvm.parse_assembly(Path(f"{stem}.bridge.ll").read_text())
    bridge.triple = module.triple
    bridge.data_layout = module.data_layout
    module.link_in(bridge)
    for function in module.functions:
        if function.name.startswith("sluice_kernel_"):
            function.visibility = "hidden"
        elif not function.is_declaration:
            function.linkage = "internal"
    module.verify()

    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        cpu=module_flag(text, "halide_mcpu_target"),
        features=module_flag(text, "halide_mattrs"),
        abiname=module_flag(text, "halide_mabi"),
        opt=3,
        reloc="pic",
        codemodel="default",
    )
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    # The loops' shape is the schedule's decision.
    options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)

    Path(f"{stem}.s").write_text(machine.emit_assembly(module.clone()))
    Path(f"{stem}.o").write_bytes(machine.emit_object(module))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stem", help="reads STEM.ll and STEM.bridge.ll; writes STEM.o and STEM.s")
    finish(parser.parse_args().stem)
