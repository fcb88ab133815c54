"""A Panda on a bench."""

from stratagem.robots import Arm, Pose, Robot, World, box, model_file, table

HEIGHT = 0.7
HOME = {f"panda_joint{at}": value for at, value in enumerate([0, -0.785, 0, -2.356, 0, 1.571, 0.785], 1)}
URDF = model_file("panda_description/urdf/panda.urdf")


def panda(
    urdf=URDF, home=HOME, tool="panda_hand_tcp", finger="panda_finger_joint1", packages=None, **options
):
    arm = Arm("arm", home, tool, finger, **options)
    return Robot("panda", urdf, [arm], height=HEIGHT, packages=packages or {})


def on_bench(x, y, yaw=0.0):
    return Pose.at(x, y, HEIGHT, yaw)


def brick(name="brick", x=0.45, y=-0.25, size=(0.05, 0.05, 0.05), **options):
    return box(name, size, on_bench(x, y), movable=True, **options)


def bench(*bodies, robot=None, seed=0):
    fixed = [
        table("bench", (2.4, 1.2, HEIGHT), Pose.at(0.8)),
        box("tray", (0.2, 0.2, 0.01), on_bench(0.45, 0.3)),
    ]
    return World([robot or panda()], [*fixed, *bodies], seed)
