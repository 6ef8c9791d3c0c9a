"""Pure lexical search: tokens, BM25 and the interleave."""
