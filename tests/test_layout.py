import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "shared": {"rodsense_core"},
    "firmware": {"rodsense_core", "rodsense_fw"},
    "simulator": {"rodsense_core", "rodsense_fw", "rodsense_sim"},
    "host": {"rodsense_core", "rodsense"},
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported if name.startswith("rodsense")} == MAY_IMPORT[folder]
