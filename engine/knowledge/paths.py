"""Where the bundled data lies."""

from pathlib import Path

BUNDLE = Path(__file__).parent / "bundle"

DEMO = "demo"
DEMO_NAME = "Leukaemia demo"
DEMO_LABEL = "bcrabl_vs_neg_bcell"
DEMO_REFERENCE = f"{DEMO_LABEL}=NEG"
DEMO_METHOD = "supernode"
DEMO_EXPRESSION = BUNDLE / "demo" / "all_chiaretti" / "expression.tsv.gz"
DEMO_SAMPLES = BUNDLE / "demo" / "all_chiaretti" / "samples.tsv"
