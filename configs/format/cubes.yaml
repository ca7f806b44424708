name: cubes
instruction: >-
  Cubes are painted one after another, each coat hiding the last, and cancelled orders are not
  carried out; give the final colour of every cube.
names: >-
  A B C D E F G H I J K L M N O P Q R S T U V W X Y Z
scratch: SPARE
values: >-
  red blue green yellow orange purple pink brown black white grey cyan magenta teal navy olive
  maroon lime gold silver beige coral crimson indigo ivory khaki lavender lilac mauve mint ochre
  peach plum rose ruby rust saffron salmon scarlet sepia tan taupe turquoise violet amber apricot
  aqua auburn azure bronze burgundy caramel carmine celadon cerise cerulean charcoal chartreuse
  cherry chestnut chocolate cinnamon claret cobalt copper cream denim ebony emerald fawn fuchsia
  garnet ginger hazel honey jade lemon mahogany mango moss mustard oxblood pearl periwinkle pewter
  pistachio puce raspberry russet sage sand sapphire sienna slate tangerine terracotta topaz
  ultramarine umber vermilion
templates:
  constant: "Paint cube {target} {value}."
  copy: "Paint cube {target} to match cube {source}."
  set_if_unset: "If cube {target} is still bare, paint it {value}."
  query: "Cube {target} ends up {value}."
  easy: "..."
  medium: "Memo {number}: the brushes need a wash."
  hard: "Cancelled order: {statement}"
cannot_say:
  add: colours cannot be added
