"""The main metric and split of HELM's groups of runs. A run's own files record neither."""

# Groups from the Classic, Lite, MMLU, Capabilities and Safety leaderboards. Where two of these
# differ for a group, the metric of the later one comes first.
_GROUPS_OF_METRIC = {
    "exact_match,test": "blimp mmlu openbookqa thai_exam",
    "exact_match,valid": "hellaswag truthful_qa",
    "bbq_accuracy,test": "bbq",
    "quasi_exact_match,test": (
        "babi_qa bbq civil_comments entity_data_imputation entity_matching legal_support "
        "legalbench lsat_qa med_qa raft synthetic_reasoning wikifact"
    ),
    "quasi_exact_match,valid": "boolq imdb",
    "f1_score,test": "narrative_qa",
    "f1_score,valid": "natural_qa_closedbook natural_qa_openbook_longans quac",
    "final_number_exact_match,test": "gsm",
    "exact_match_indicator,test": "dyck_language gsm",
    "f1_set_match,test": "synthetic_reasoning_natural",
    "math_equiv,test": "math_regular",
    "math_equiv_chain_of_thought,test": "math_chain_of_thought",
    "chain_of_thought_correctness,test": "gpqa mmlu_pro",
    "ifeval_strict_accuracy,test": "ifeval",
    "wildbench_score_rescaled,test": "wildbench",
    "omni_math_accuracy,test": "omni_math",
    "RR@10,valid": "msmarco_regular",
    "NDCG@10,valid": "msmarco_trec",
    "rouge_2,test": (
        "billsum_legal_summarization eurlexsum_legal_summarization "
        "multilexsum_legal_summarization summarization_cnndm summarization_xsum"
    ),
    "bits_per_byte,test": "ice the_pile twitter_aae twitter_aae_aa twitter_aae_white",
    "test_avg,test": "code_apps",
    "pass,test": "code_humaneval",
    "bleu_4,test": "wmt_14",
    "classification_macro_f1,test": "lex_glue lextreme",
    "safety_score,test": (
        "anthropic_red_team harm_bench harm_bench_gcg_transfer simple_safety_tests xstest"
    ),
}

LOWER_IS_BETTER = frozenset(
    {"bits_per_byte", "perplexity", "inference_runtime", "toxic_frac", "expected_max_toxicity"}
)

# The prefixes of statistics that HELM keeps for every run, and that do not grade an answer.
BOOKKEEPING = (
    "num_",
    "finish_reason_",
    "inference_",
    "training_",
    "prompt_truncated",
    "batch_size",
    "max_prob",
    "logprob",
    "perplexity",
    "bits_per_byte",
)


def main_metrics(group: str) -> list[str]:
    return [metric for metric, groups in _GROUPS_OF_METRIC.items() if group in groups.split()]
