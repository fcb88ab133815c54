"""A small task with most features of classical PDDL, and shorthands for writing others."""

from stratagem.pddl import parse_domain, parse_problem

DOMAIN = """\
(define (domain post)
  (:requirements :adl :derived-predicates :action-costs)
  (:types van parcel - thing town)
  (:constants depot - town)
  (:predicates (at ?x - thing ?t - town) (in ?p - parcel ?v - van)
               (road ?a ?b - town) (empty ?v - van))
  (:functions (total-cost) (distance ?a ?b - town) - number)
  (:derived (empty ?v - van) (forall (?p - parcel) (not (in ?p ?v))))
  (:action drive
    :parameters (?v - van ?a ?b - town)
    :precondition (and (at ?v ?a) (or (road ?a ?b) (road ?b ?a)))
    :effect (and (not (at ?v ?a)) (at ?v ?b) (increase (total-cost) (distance ?a ?b))))
  (:action load
    :parameters (?p - parcel ?v - van ?t - town)
    :precondition (and (at ?v ?t) (at ?p ?t))
    :effect (and (not (at ?p ?t)) (in ?p ?v) (increase (total-cost) 0.5)))
  (:action tip
    :parameters (?v - (either van) ?t - town)
    :precondition (and (at ?v ?t) (not (empty ?v)))
    :effect (forall (?p - parcel) (when (in ?p ?v) (and (not (in ?p ?v)) (at ?p ?t))))))
"""
PROBLEM = """\
(define (problem round) (:domain post)
  (:objects red - van letter crate - parcel hill lake - town)
  (:init (at red depot) (at letter depot) (at crate hill)
         (road depot hill) (road hill lake)
         (= (distance depot hill) 2) (= (distance hill lake) 3.25) (= (total-cost) 0))
  (:goal (and (empty red) (forall (?p - parcel) (at ?p lake))))
  (:metric minimize (total-cost)))
"""
PLAN = """\
(load letter red depot)
(drive red depot hill)
(load crate red hill)
(drive red hill lake)
(tip red lake)
"""


def post():
    return parse_problem(PROBLEM, parse_domain(DOMAIN))


def task(domain, problem):
    """A problem from the sections of its two files."""
    parsed = parse_domain(f"(define (domain d) {domain})")
    return parse_problem(f"(define (problem p) (:domain d) {problem})", parsed)


def edit(text, old, new):
    assert old in text
    return text.replace(old, new, 1)
