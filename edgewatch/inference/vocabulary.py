"""Things that cameras commonly see. A box counts for a word only if the word describes it about as well as these."""

from edgewatch.inference.coco import COCO_CLASSES

_OTHERS = """
    van, pickup truck, trailer, caravan, tractor, forklift, excavator, bulldozer, crane, dump truck, ambulance,
    golf cart, scooter, wheelchair, pushchair, shopping trolley, hand truck, wheelbarrow, lawn mower, ship, helicopter,
    wheel, tyre, headlight, number plate, windscreen, car door, seat, steering wheel, engine, machine, robot arm,
    conveyor belt, generator, air conditioner, pump, pipe, hose, cable, rope, chain, ladder, scaffolding, tool, shovel,
    broom, pallet, cardboard box, crate, barrel, bucket, gas cylinder, sack, plastic bag, shipping container, skip,
    trash can, litter, tarpaulin, tent, shelf, cabinet, drawer, desk, counter, stool, lamp, curtain, mirror, picture,
    poster, screen, camera, speaker, fan, radiator, switch, pillow, blanket, towel, rug, basket, jar, can, plate, pot,
    tray, paper, pen, food, flower, helmet, hat, glasses, jacket, shirt, vest, trousers, shoe, glove, face, head,
    hair, hand, arm, leg, building, tower, house, shed, roof, chimney, dome, bridge, wall, window, door, gate, fence,
    railing, barrier, stairs, pillar, pole, street light, antenna, flag, sign, billboard, logo, text, traffic cone,
    bollard, mailbox, statue, fountain, floor, ceiling, road, pavement, kerb, road marking, manhole cover,
    parking space, railway track, pier, tree, bush, hedge, branch, leaf, grass, rock, pile of earth, sand, bricks,
    timber, mountain, water, puddle, snow, sky, cloud, sun, light, shadow, reflection, stain, raindrop, insect, fish,
    deer, fox, rabbit, squirrel, pig, chicken, duck
"""
COMMON_THINGS = (*COCO_CLASSES, *(" ".join(name.split()) for name in _OTHERS.split(",")))
