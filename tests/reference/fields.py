def cut_fields(text, separator, wanted, width):
    """The wanted fields of each line, or None if a line has another width."""
    rows = [line.split(separator) for line in text.split(b"\n")[:-1]]
    if any(len(row) != width for row in rows):
        return None
    return b"".join(separator.join(row[field] for field in wanted) + b"\n" for row in rows)


def parse_number(cell):
    """A cell's value, or None if it is not a plain number."""
    cell = cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
    try:
        return float("nan" if cell.lower() in ("", "na") else cell)
    except ValueError:
        return None
