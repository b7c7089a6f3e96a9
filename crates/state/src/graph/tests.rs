//! Properties that hold for any graph of requisites.

use brine_value::map;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// State `n` requires the states in `requisites[n]`.
fn graph(requisites: &[Vec<usize>], orders: &[i64]) -> Compiled<Graph> {
    let chunks = requisites.iter().enumerate().map(|(index, needs)| {
        let needs: Vec<String> = needs.iter().map(|need| format!("s{need}")).collect();
        let low = map! {
            "state" => "test", "fun" => "nop", "name" => format!("s{index}"),
            "require" => needs, "order" => orders.get(index).copied(),
        };
        Chunk::from_low(low).unwrap()
    });
    Graph::of(chunks.collect(), &[], &[])
}

fn has_cycle(requisites: &[Vec<usize>]) -> bool {
    let mut done = vec![false; requisites.len()];
    while let Some(next) =
        (0..done.len()).find(|&n| !done[n] && requisites[n].iter().all(|&need| done[need]))
    {
        done[next] = true;
    }
    done.contains(&false)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn requisites_run_first_or_a_cycle_is_reported(
        requisites in prop::collection::vec(prop::collection::vec(0..8usize, 0..2), 8),
        orders in prop::collection::vec(-3..20i64, 0..8),
    ) {
        let compiled = graph(&requisites, &orders);
        prop_assert_eq!(compiled.is_err(), has_cycle(&requisites));
        if let Ok(graph) = compiled {
            let position = |state| graph.order.iter().position(|&node| node == state).unwrap();
            for (state, needs) in requisites.iter().enumerate() {
                prop_assert!(needs.iter().all(|&need| position(need) < position(state)));
            }
        }
    }
}

#[test]
fn a_dependent_pulls_only_its_direct_requisites_forward() {
    assert_eq!(graph(&[vec![2], vec![], vec![]], &[1, 2, 3]).unwrap().order, [2, 0, 1]);
    assert_eq!(
        graph(&[vec![2], vec![], vec![3], vec![]], &[1, 2, 3, 4]).unwrap().order,
        [1, 3, 2, 0]
    );
}

#[test]
fn long_chains_need_no_stack() {
    let mut chain: Vec<_> = (1..20_000).map(|next| vec![next]).collect();
    chain.push(Vec::new());
    assert_eq!(graph(&chain, &[]).unwrap().order.first(), Some(&19_999));
    chain[19_999].push(0);
    assert!(graph(&chain, &[]).err().unwrap()[0].to_string().contains("and 19980 more"));
}
