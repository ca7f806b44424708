name: rooms
instruction: >-
  People move around a large estate, one at a time, and rumours about them are untrue; say where
  everyone is at the end.
names: >-
  Ada Ben Cleo Dev Elsa Femi Gus Hana Ivo Jun Kai Lena Milo Nia Omar Pia Quinn Rosa Sami Tara Uma
  Vera Wes Xena Yara Zoe
scratch: Scout
values: >-
  kitchen garden library attic cellar office hallway bedroom garage studio pantry lobby nursery
  gym chapel laundry workshop balcony bathroom ballroom greenhouse gallery lounge parlour porch
  sauna scullery shed stable study terrace theatre vault veranda courtyard conservatory classroom
  cloakroom canteen boathouse barn bakery armoury archive arcade atrium auditorium aviary basement
  belfry boardroom brewery bunker cabin cafe cinema clinic cloister corridor crypt dairy darkroom
  den dormitory forge foyer gatehouse gazebo granary guardroom hangar infirmary laboratory larder
  loft mailroom mezzanine mill museum observatory orangery patio pavilion pharmacy playroom pool
  refectory salon showroom solarium stairwell storeroom sunroom tavern tower turret vestibule
  warehouse winery yard
templates:
  constant: "{target} goes to the {value}."
  copy: "{target} goes to where {source} is."
  set_if_unset: "If {target} has not arrived yet, {target} goes to the {value}."
  query: "In the end {target} is in the {value}."
  easy: "..."
  medium: "Notice {number}: the post comes late today."
  hard: "An untrue rumour says: {statement}"
cannot_say:
  add: rooms have no order along which to count
