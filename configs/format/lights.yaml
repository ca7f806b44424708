name: lights
instruction: >-
  This log records every change to a panel of status lights, and simulated entries changed
  nothing; give the final signal of every light.
names: >-
  power network disk battery fan pump valve door alarm radio brake fuel heater cooler motor sensor
  camera printer router server lift gate boiler filter charger beacon
scratch: standby
values: >-
  red green blue amber white violet cyan pink orange yellow dim-red dim-green dim-blue dim-amber
  dim-white dim-violet dim-cyan dim-pink dim-orange dim-yellow bright-red bright-green bright-blue
  bright-amber bright-white bright-violet bright-cyan bright-pink bright-orange bright-yellow
  blinking-red blinking-green blinking-blue blinking-amber blinking-white blinking-violet
  blinking-cyan blinking-pink blinking-orange blinking-yellow pulsing-red pulsing-green
  pulsing-blue pulsing-amber pulsing-white pulsing-violet pulsing-cyan pulsing-pink pulsing-orange
  pulsing-yellow flickering-red flickering-green flickering-blue flickering-amber flickering-white
  flickering-violet flickering-cyan flickering-pink flickering-orange flickering-yellow
  strobing-red strobing-green strobing-blue strobing-amber strobing-white strobing-violet
  strobing-cyan strobing-pink strobing-orange strobing-yellow fading-red fading-green fading-blue
  fading-amber fading-white fading-violet fading-cyan fading-pink fading-orange fading-yellow
  sweeping-red sweeping-green sweeping-blue sweeping-amber sweeping-white sweeping-violet
  sweeping-cyan sweeping-pink sweeping-orange sweeping-yellow rippling-red rippling-green
  rippling-blue rippling-amber rippling-white rippling-violet rippling-cyan rippling-pink
  rippling-orange rippling-yellow
templates:
  constant: "The {target} light turns {value}."
  copy: "The {target} light takes the present signal of the {source} light."
  set_if_unset: "If still dark, the {target} light turns {value}."
  query: "Finally the {target} light shows {value}."
  easy: "..."
  medium: "Ticket {number}: the night shift has signed in."
  hard: "Simulated only: {statement}"
cannot_say:
  add: signals have no order along which to count
