"""Compiling a Clifford circuit so that each of its gates is still Clifford.

Qiskit rewrites a block of two-qubit gates with whatever angles its decomposition meets. The whole
is the same, but Stim cannot follow it.
"""

from typing import Any

from qiskit.converters import circuit_to_dag
from qiskit.quantum_info import Clifford
from qiskit.synthesis import synth_clifford_bm
from qiskit.transpiler import PassManager, TransformationPass, generate_preset_pass_manager
from qiskit.transpiler.passes import ConsolidateBlocks


class _CliffordBlocks(TransformationPass):  # type: ignore[misc]
    """Writes each merged block in Clifford gates, with the fewest `cx`."""

    def run(self, dag: Any) -> Any:
        written: dict[bytes, Any] = {}
        for node in dag.named_nodes("unitary"):
            key = node.matrix.round(6).tobytes()
            if key not in written:
                written[key] = circuit_to_dag(synth_clifford_bm(Clifford.from_matrix(node.matrix)))
            dag.substitute_node_with_dag(node, written[key])
        return dag


def keep_clifford(passes: Any, target: Any) -> None:
    """Change preset passes, for a circuit of Clifford gates, to bring in no other angle."""
    merging = ConsolidateBlocks(basis_gates=["cx", "u"], force_consolidate=True)
    passes.pre_translation = PassManager([merging, _CliffordBlocks()])
    passes.optimization = generate_preset_pass_manager(1, target=target).optimization
