"""The cases and answers of the benchmark. `python -m tests.bench.data N` writes them as files."""

import hashlib
import json
import sys
from pathlib import Path

COMMITS = 5000


def sha(number):
    return hashlib.sha1(str(number % COMMITS).encode()).hexdigest()


def case(number):
    return {
        "case_id": f"case-{number}",
        "application_id": number,
        "application_title": f"적용사항 {number} 구현",
        "application_reasons": [f"회의에서 {number}번 항목을 고치기로 했습니다."],
        "expected_commit_hashes": [sha(number * 7 + number % 6)],
    }


def ranked(number):
    """Five commits, among which five cases in six find theirs."""
    return [{"commit_hash": sha(number * 7 + i), "confidence": 95 - 5 * i} for i in range(5)]


def full_answer(number):
    """About 4 KB, in the shape of the real service's."""
    commits = [
        commit
        | {
            "commit_id": rank,
            "commit_message": f"[feat/#{number % 97}] 변경 {commit['commit_hash'][:7]} 적용",
            "repository_id": 1,
            "reason": "의미가 가깝고 키워드가 겹칩니다. " * 3,
            "score_detail": "의미, 키워드, 맥락 점수의 합입니다. " * 3,
            "score_breakdown": dict.fromkeys(
                ("semantic", "keyword", "context", "type_bonus", "penalty", "total"), 20 - rank
            ),
            "direction_multi": ["modify"],
            "tech_keywords": [f"keyword{n}" for n in range(12)],
        }
        for rank, commit in enumerate(ranked(number))
    ]
    return {"isSuccess": True, "result": {"applications": [application(number, commits)]}}


def application(number, commits):
    title = f"적용사항 {number} 구현"
    return {"application_id": number, "application_title": title, "recommended_commits": commits}


if __name__ == "__main__":
    numbers = range(int(sys.argv[1]))
    saved = {"applications": [application(number, ranked(number)) for number in numbers]}
    for name, document in (("cases.json", list(map(case, numbers))), ("saved.json", saved)):
        Path(name).write_text(json.dumps(document, ensure_ascii=False), "utf-8")
