# Short common nouns, written by a language model. After a space, each is one token for GPT-2 and
# for SmolLM2. A change to this list changes every prompt.
>-
  accent acid acre act actor adult advice age agent air aisle alarm album alley ally altar anchor
  angel anger angle ankle ant ape apple arch area arena arm armor army arrow art artery artist ash
  atom attack attic aunt author autumn avenue award axe axis baby bacon badge bag baker ball ballet
  ballot banana band bank banner bar bark barley barn barrel base basil basin basket bat bath battle
  bay beach bead beam bean bear beard beauty bed bee beef beer beet beetle bell belly belt bench
  bike bill bin bird birth bishop bite blade blast block blood bloom board boat body bolt bone bonus
  book boot booth border boss bottle bounty bow bowl box boy brain brake branch brand brass bread
  breath breeze brick bride bridge bronze broth brow brush bubble bucket bud buddy budget bug bulb
  bull bun bundle burden bus bush butter button buyer cab cabin cable cage cake calf camel camera
  camp campus canal candle candy cane cannon canoe canvas canyon cap car card career cargo carpet
  carrot cart case cash castle cat cattle cause cave cell cement census cereal chain chair chalk
  chance chaos chapel charm chart chat cheek cheese chef cherry chess chest chick chief child chili
  chin chip choice choir chord chorus church cider cinema circle circus city claim clam class claw
  clay clerk client cliff clinic clip cloak clock closet cloth cloud clown club clue coach coal
  coast coat cocoa cod code coffee coffin coil coin collar colony color column comb comedy comet
  comic cone cook cookie copper copy coral cord corn corner cost cotton couch cough county couple
  course court cousin cow crab crack cradle craft crane crash crater cream credit creek crew crib
  crime crisis crop cross crow crowd crown cruise crust cub cube cup cure curry curse curve custom
  cycle dad dam dance dancer danger dart date dawn day deal dealer dean debate debt decade deck deed
  deer degree delta den depot depth desert design desire desk detail device dial diary dice diet
  digit dinner dirt dish disk ditch dock doctor dog doll dollar dome donkey donor door dorm dose dot
  doubt dough dove draft dragon drain drama drawer dream dress drill drink driver drop drum duck
  dusk dust duty dwarf eagle ear earth echo edge editor effort egg elbow elder empire enemy energy
  engine entry era essay estate event exam exit expert eye fabric face fact faith fame family fan
  fare farm farmer fate father fault favor fear feast fee fence ferry fever fiber field fig fight
  figure file film filter fin finger fire fish fist flag flame flash flask flavor fleet flesh flight
  flock flood floor flour flower flu fluid fly foam fog folder folk food foot force forest fork form
  fort fossil fox frame fridge friend frog frost fruit fuel fun fund funnel fur fuse future galaxy
  game gap garage garden garlic gas gate gauge gear gem gene genius ghost giant gift ginger girl
  glance gland glass globe glory glove glow glue goal goat gold golf goose gossip grace grade grain
  grape graph grass grave gravel greed grid grief grill grip ground group growth guard guest guide
  guitar gulf gum gut gym habit hair hall ham hammer hand handle harbor harm hat haul haven hawk hay
  head health heap heart heat heaven hedge heel height heir helmet hen herb herd hero hill hint hip
  hobby hockey hog hole home honey honor hood hook hope horn horse hose host hotel hour house hug
  humor hunger hunter hut ice icon idea idol image inch income index infant injury ink inn insect
  iron island item ivory jacket jail jam jar jaw jazz jeans jelly jet jewel job joint joke joy judge
  jug juice jump jungle jury kale keeper key kick kid kidney king kiss kit kitten knee knife knight
  knob knot lab label labor lace ladder lady lake lamb lamp land lane lap laptop laser laugh lava
  law lawn lawyer layer leader leaf league lease leg legend lemon length lens lesson letter level
  lever lid life light limb lime limit linen link lion lip liquid liver lizard load loaf loan lobby
  lock lodge log logic logo loop lord loss love luck lumber lump lunch lung luxury magic magnet maid
  mail maize maker mall man mango map maple marble margin mark market marsh mask mass master mat
  match math mayor maze meal meat medal melody member memory menu mercy merit mess metal meteor
  meter method mile milk mill mind miner mint minute mirror mist mode model mole moment money monk
  monkey month mood moon mosque moss moth mother motion motive motor motto mound mouse mouth movie
  mud muscle museum music myth nail name nap nation nature neck needle nephew nerve nest net news
  night noise noon nose note novel nun nurse nut nylon oak oath ocean odor offer office oil olive
  onion opera orange orbit ore organ ounce oven owl owner ox oxygen pace pack packet pad page pain
  paint pair palace palm pan panel paper parade parcel parent park party pasta paste pastor patch
  path patrol pause paw peace peach peak peanut pear pearl pedal pen pencil penny pepper period
  permit person pet phase phone photo phrase piano picnic pie piece pier pig pigeon pile pill pillar
  pillow pilot pin pinch pine pipe pirate pit pitch pity pixel pizza plan plane planet plank plant
  plaque plate player pledge plot plug plum pocket poem poet poetry point poison poker pole policy
  poll pollen pond pony pool pope porch pork port post poster pot potato pouch pound powder power
  praise prayer price pride priest prince prison prize profit proof pub puff pulse pump pupil puppy
  purse puzzle quartz queen quest quiz quota quote rabbit race rack radar radio raft rag rage raid
  rail rain rally ram ramp ranch range rank rat rate ratio ray razor reader realm reason recipe
  record reef region relief remedy rent report rescue resort rest reward rhythm rib ribbon rice
  rider ridge ring riot risk ritual rival river road roast robe robot rock rocket rod role roof room
  root rope rose round route row rubber rug rugby ruin ruler rum runner rush rust sack saddle safety
  saga sail sailor saint salad salary sale salmon salt sample sand sap sauce scale scalp scar scene
  scent scheme school score scout scrap scream screen screw script scroll sea seal season seat
  secret seed seller sense sensor sermon shade shadow shaft shame shape share shark shed sheep sheet
  shelf shell shield shift ship shirt shock shoe shop shore shout shovel shower shrimp shrine sigh
  sight sign signal silk silver singer sink sister site size sketch skill skin skirt skull sky slab
  slate sled sleep sleeve slice slide slogan slope slot smell smile smoke snack snail snake snow
  soap soccer sock socket soda soil son song sorrow soul sound soup source soy space spark spear
  speech speed spell sphere spice spider spike spine spiral spirit splash sponge spoon sport spot
  spouse spray spring spy squad square squid stack staff stage stain stair stall stamp staple star
  state statue steak steam steel stem step stew stick stock stone stool store storm story stove
  strain strap straw stream street stress strike string strip stroke studio style suburb subway
  sugar suit suite sum summer summit sun sunset surge swamp swarm sweat swing switch sword symbol
  syrup system table tablet tag tail tailor tale talent tank tap tape target task taste tax taxi tea
  team tear teen temple tempo tenant tennis tent term test theme theory thief thigh thread thrill
  throat throne thumb ticket tide tie tiger tile timber time tin tip tire tissue title toast toe
  toilet token toll tomato tomb ton tone tongue tool tooth topic torch torso touch tour towel tower
  town toy trace track trade trader trail train trait tram trap trash tray treaty tree trench trend
  trial tribe trick trio trip troop trophy trout truck trunk trust truth tub tube tuna tune tunnel
  turkey turtle tutor twin twist type uncle union unit valley value valve van vapor vault veil vein
  vendor venue verb verse vessel vest video view vine violin virtue virus visa vision voice volume
  vote voter vowel voyage wage wagon waist walk wall wallet wand war ward warmth waste watch water
  wave wax wealth web wedge weed week weight whale wheat wheel whip widow width wife wind window
  wine wing winner winter wire wisdom wish witch wolf woman wonder wood wool work worker world worm
  wound wrap wreck wrist writer yard year yeast yoga yogurt youth zinc zone zoo
