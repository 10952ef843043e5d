"""The configurations of whole networks, and their builders."""
