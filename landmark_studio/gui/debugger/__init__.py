"""The parts of the BILBO, TROLL and Model panels, and what they add to canvas and menus."""
