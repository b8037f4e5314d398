# ruff: noqa: RUF001
import json
from itertools import permutations

import pytest

from samples import put_checkpoint
from session_handoff_store.checkpoints import Store
from session_handoff_store.projects import project_of_key
from session_handoff_store.query import json_may_hold, words_of
from session_handoff_store.search import search, search_partly


@pytest.mark.parametrize(("stored", "asked"), list(permutations(["ışık", "IŞIK", "İŞİK", "isik"], 2)))
def test_every_i_finds_every_other(tmp_path, stored, asked):
    put_checkpoint(tmp_path, objective=f"Fix {stored}.")
    [(_, whole)] = search(Store(tmp_path), "shop", asked)
    [(_, partial)] = search_partly(Store(tmp_path), "shop", f"{asked} zebra")
    assert whole[0].text == partial[0].text == f"Fix {stored}."


def test_a_project_id_keeps_its_spelling(tmp_path):
    assert project_of_key(Store(tmp_path), "kapı zili").startswith("kap-zili")


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Søren's Ærø", "soren aero"),
        ("Łódź", "LODZ"),
        ("Đà Nẵng", "da nang"),
        ("Straße ÉTÉ", "strasse été"),
        ("cafe\u0301s", "cafés"),
        ("ОШИБКА", "ошибка"),
        ('say "no"\nto C:\\users/me', '"no" c:\\users/me'),
        ("the text \\u00e9", "u00e9"),
        ("𝐛𝐨𝐥𝐝 𠮷野家", "bold 𠮷野家"),
        ("订单列表需要缓存", "缓存订单"),
        ("缓存放在数据库里，用 Redis", "Redis数据库缓存"),
        ("キャッシュは注文ごと", "注文のキャッシュ"),
        ("캐시는 주문마다", "주문캐시"),
        ("แคช สำหรับ สินค้า", "สินค้าแคช"),
    ],
)
def test_words_are_found_however_they_are_typed_or_stored(tmp_path, stored, asked):
    put_checkpoint(tmp_path, objective=stored)
    [(_, [match])] = search(Store(tmp_path), "shop", asked)
    assert match.text == stored
    for escaped in (False, True):
        pieces = [b"{}", json.dumps(stored, ensure_ascii=escaped).encode()]
        assert json_may_hold(pieces.copy, words_of(asked))
        assert not json_may_hold(pieces.copy, words_of(f"{asked} zebra"))


def test_characters_that_only_stand_alone_are_no_match(tmp_path):
    put_checkpoint(tmp_path, objective="单独保存，缓慢修订")
    assert not list(search(Store(tmp_path), "shop", "缓存订单"))
