"""Rebuild the embedded Gene Ontology: python scripts/pack_gene_ontology.py go-basic.obo human.gaf

Afterwards, note the release in fastmut/knowledge/data/CREDITS.md.
"""

import argparse
from pathlib import Path

from fastmut.knowledge.go_files import pack, read_gaf, read_obo

TARGET = Path(__file__).resolve().parents[1] / "fastmut" / "knowledge" / "data" / "gene_ontology.npz"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("obo")
    parser.add_argument("gaf")
    arguments = parser.parse_args()
    pack(TARGET, read_obo(arguments.obo), read_gaf(arguments.gaf))
    print(f"Wrote {TARGET}, {TARGET.stat().st_size:,} bytes")
