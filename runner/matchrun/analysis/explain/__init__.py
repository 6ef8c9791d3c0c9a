"""Why a case fails: the evidence, the cause that it supports, and what the misses share."""
