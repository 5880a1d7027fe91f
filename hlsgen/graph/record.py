"""How a class is written into a project's graph file."""


class Record:
    """The name and the keys that stored projects hold. They never change, and tests/store/test_store.py pins them.

    A key stands for the field of the same name. After renaming a field, write `old_key="new_field"`.
    A new field needs a default, which is what older files get.
    """

    def __init__(self, name: str, /, *keys: str, **renamed: str) -> None:
        self.name = name
        self.fields = {key: key for key in keys} | renamed
