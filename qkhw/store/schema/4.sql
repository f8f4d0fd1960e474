-- A block may now name the kind of its readout calibration. Those that name none have the earlier kind.
-- Jobs are laid out in another way, so earlier ones cannot stand for a new purchase.
DELETE FROM purchases;
