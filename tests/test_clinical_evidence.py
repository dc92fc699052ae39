"""Drugs and clinical evidence, against the bundled tables as they are written."""

import pandas as pd

from markerloom.components import gene_network
from markerloom.components.clinical_evidence import gene_background
from markerloom.components.report import report_html
from markerloom.components.static import to_html
from markerloom.engine.knowledge.clinical_evidence import drugs_of, evidence_on
from markerloom.engine.knowledge.paths import BUNDLE
from markerloom.engine.runs.folder import Run


def test_the_demo_links_abl1_to_imatinib(demo_run):
    run = Run(demo_run)
    assert '>ABL1</td><td class="text">imatinib, dasatinib' in report_html(run)
    nodes = gene_network.gene_nodes(run, gene_network.network_genes(run))
    is_target = {node["data"]["label"]: node["data"]["is_drug_target"] for node in nodes}
    assert (is_target["ABL1"], is_target["KLF9"]) == (True, False)
    card = to_html(gene_network.gene_details(run, "ABL1", {}))
    assert all(words in card for words in ("imatinib", "on expression", "no advice to treat"))


def test_negative_evidence_reads_as_negative_and_flagged_items_are_left_out():
    written = pd.read_csv(BUNDLE / "genes" / "civic.tsv.gz", sep="\t").set_index("evidence_id")
    found = evidence_on(["EGFR", "ALK"])
    own = written.loc[found["evidence_id"]]
    assert not own["flagged"].any()
    assert found["finding"].str.startswith("Does not").tolist() == (own["direction"] == "Does Not Support").tolist()
    item = found.set_index("evidence_id").loc[1197]
    assert (item["concerns"], item["finding"]) == ("a fusion", "Does not support response to crizotinib")


def test_a_family_is_told_from_one_protein_and_a_mouse_gene_has_its_orthologues_drugs():
    assert drugs_of(["TUBB"]).set_index("drug")["target"]["paclitaxel"].startswith("A protein complex group of")
    assert drugs_of(["Abl1"]).iloc[0][["gene", "drug", "target"]].tolist() == ["Abl1", "imatinib", "This protein"]
    assert gene_background("KLF9") == []
