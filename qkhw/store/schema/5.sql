-- A block may now count each unconnected group of its program by itself. Those that name none count the whole.
-- Jobs are laid out in another way, so earlier ones cannot stand for a new purchase.
DELETE FROM purchases;
