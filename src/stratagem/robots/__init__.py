"""Task and motion planning for robots in 3D, on `stratagem.streams`. It needs the extra `robots`.

A `World` holds robots and bodies. Samplers draw poses, grasps and paths in it, and a `Task` ties them to a
stream problem. Its plan becomes a `Trajectory`, which a `Replay` checks without the samplers.
"""

from stratagem.errors import needing_extra

with needing_extra("robots"):
    from stratagem.robots.bases import Base, base_hit, base_near, is_connected
    from stratagem.robots.bodies import Body, box, cylinder, mesh, table
    from stratagem.robots.collisions import Checker
    from stratagem.robots.commands import drives, picks, visits
    from stratagem.robots.grasps import grasps
    from stratagem.robots.kinematics import Solver
    from stratagem.robots.manipulation import Manipulation, rearrangement
    from stratagem.robots.models import model_file, pr2, rover
    from stratagem.robots.motion import plan_path
    from stratagem.robots.pictures import render
    from stratagem.robots.placements import placements
    from stratagem.robots.poses import Pose
    from stratagem.robots.reaches import Reach, pours, presses, reaches
    from stratagem.robots.replay import Replay, ReplayError
    from stratagem.robots.robot import Arm, Robot
    from stratagem.robots.scenes.blocked import blocked
    from stratagem.robots.scenes.kitchen import kitchen
    from stratagem.robots.scenes.packed import packed
    from stratagem.robots.scenes.rovers import rovers
    from stratagem.robots.shapes import body_hit, hand_hit
    from stratagem.robots.task import Outcome, Task, sampler
    from stratagem.robots.trajectory import Command, Event, Move, Trajectory
    from stratagem.robots.visibility import sight_hit, viewpoints
    from stratagem.robots.world import Grasp, State, World

__all__ = [
    "Arm",
    "Base",
    "Body",
    "Checker",
    "Command",
    "Event",
    "Grasp",
    "Manipulation",
    "Move",
    "Outcome",
    "Pose",
    "Reach",
    "Replay",
    "ReplayError",
    "Robot",
    "Solver",
    "State",
    "Task",
    "Trajectory",
    "World",
    "base_hit",
    "base_near",
    "blocked",
    "body_hit",
    "box",
    "cylinder",
    "drives",
    "grasps",
    "hand_hit",
    "is_connected",
    "kitchen",
    "mesh",
    "model_file",
    "packed",
    "picks",
    "placements",
    "plan_path",
    "pours",
    "pr2",
    "presses",
    "reaches",
    "rearrangement",
    "render",
    "rover",
    "rovers",
    "sampler",
    "sight_hit",
    "table",
    "viewpoints",
    "visits",
]
