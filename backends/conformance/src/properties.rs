//! Random rearrangements of views, against a model that lists the elements.

use std::fmt::Debug;
use std::ops::Range;

use granum::prelude::*;
use granum::{OwnedView, Result, SubViewMut, View};
use proptest::array::uniform3;
use proptest::prelude::{Just, Strategy, any, prop_assert_eq, prop_oneof};
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use crate::support::{indices, position};

cases!(
    every_way_of_reading_agrees_with_the_model,
    every_way_of_writing_touches_only_the_selected_elements,
    resizing_agrees_with_the_model,
);

/// A rearrangement. Its numbers are reduced to fit the view that it meets.
#[derive(Clone, Copy, Debug)]
enum Change {
    Select { axis: usize, front: usize, back: usize, step: usize },
    Split { axis: usize, index: usize, second: bool },
    Permute([usize; 3]),
    Reverse(usize),
}

/// A view of its own positions, with its axes in memory in `order`, and what is done to it.
#[derive(Clone, Debug)]
struct Recipe {
    extents: [usize; 3],
    order: [usize; 3],
    padding: usize,
    changes: Vec<Change>,
}

fn recipes() -> impl Strategy<Value = Recipe> {
    let order = || Just([0, 1, 2]).prop_shuffle();
    let change = prop_oneof![
        (0..3usize, 0..3usize, 0..3usize, 1..4usize).prop_map(|(axis, front, back, step)| Change::Select {
            axis,
            front,
            back,
            step
        }),
        (0..3usize, 0..99usize, any::<bool>()).prop_map(|(axis, index, second)| Change::Split { axis, index, second }),
        order().prop_map(Change::Permute),
        (0..3usize).prop_map(Change::Reverse),
    ];
    (uniform3(1..13usize), order(), 0..2usize, proptest::collection::vec(change, 0..5))
        .prop_map(|(extents, order, padding, changes)| Recipe { extents, order, padding, changes })
}

/// A view as the list of its elements in row-major order.
struct Model {
    extents: [usize; 3],
    elements: Vec<u64>,
}

impl Model {
    fn indices(&self) -> impl Iterator<Item = [usize; 3]> {
        indices(self.extents.map(|extent| 0..extent))
    }

    /// The view with these extents whose element at `index` is this one's at `source(index)`.
    fn gather(&self, extents: [usize; 3], source: impl Fn([usize; 3]) -> [usize; 3]) -> Self {
        let sources = indices(extents.map(|extent| 0..extent)).map(source);
        Self { extents, elements: sources.map(|index| self.elements[position(index, self.extents)]).collect() }
    }

    /// The view with only these indices along one axis.
    fn keep(&self, axis: usize, kept: impl Iterator<Item = usize>) -> Self {
        let (kept, mut extents) = (Vec::from_iter(kept), self.extents);
        extents[axis] = kept.len();
        self.gather(extents, |index| std::array::from_fn(|k| if k == axis { kept[index[k]] } else { index[k] }))
    }
}

impl Recipe {
    fn base<S: Space>(&self, space: &S) -> Result<OwnedView<u64, 3, S>> {
        let (mut strides, mut next) = ([0; 3], 1);
        for axis in self.order {
            strides[axis] = next;
            next = next * self.extents[axis] + self.padding;
        }
        let mut view = View::<u64, 3, S>::with_strides(space, "base", self.extents, strides)?;
        let positions = Vec::from_iter(0..view.len() as u64);
        view.copy_from_slice(&positions).map(|()| view)
    }

    /// Makes the changes to a view and to its model, and hands both to `check`.
    fn apply<S: Space>(
        changes: &[Change],
        view: &mut View<u64, 3, S>,
        model: Model,
        check: &mut dyn FnMut(&mut View<u64, 3, S>, Model) -> TestCaseResult,
    ) -> TestCaseResult {
        prop_assert_eq!(view.extents(), model.extents);
        let Some((&change, rest)) = changes.split_first() else { return check(view, model) };
        let extents = model.extents;
        let (mut view, model): (SubViewMut<'_, u64, 3, S>, _) = match change {
            Change::Select { axis, front, back, step: every } => {
                let range: Range<usize> =
                    front.min(extents[axis].saturating_sub(back))..extents[axis].saturating_sub(back);
                let [a, b, c] = [0, 1, 2].map(|k| if k == axis { step(range.clone(), every) } else { step(.., 1) });
                (view.subview_mut((a, b, c))?, model.keep(axis, range.step_by(every)))
            }
            Change::Split { axis, index, second } => {
                let index = index % (extents[axis] + 1);
                let (left, right) = view.split_at_mut(axis, index)?;
                if second {
                    (right, model.keep(axis, index..extents[axis]))
                } else {
                    (left, model.keep(axis, 0..index))
                }
            }
            Change::Permute(axes) => {
                let source = |index: [usize; 3]| {
                    let mut source = [0; 3];
                    (0..3).for_each(|k| source[axes[k]] = index[k]);
                    source
                };
                (view.permuted_mut(axes)?, model.gather(axes.map(|axis| extents[axis]), source))
            }
            Change::Reverse(axis) => (view.reversed_mut(axis)?, model.keep(axis, (0..extents[axis]).rev())),
        };
        Self::apply(rest, &mut view, model, check)
    }

    /// Runs `check` on the rearranged view, and gives what the whole view then holds.
    fn run<S: Space>(
        &self,
        space: &S,
        mut check: impl FnMut(&mut View<u64, 3, S>, Model) -> TestCaseResult,
    ) -> Result<Vec<u64>, proptest::test_runner::TestCaseError> {
        let mut base = self.base(space)?;
        let model = Model { extents: self.extents, elements: (0..base.len() as u64).collect() };
        Self::apply(&self.changes, &mut base, model, &mut check)?;
        Ok(base.to_vec()?)
    }
}

pub(crate) fn holds<T: Debug>(inputs: impl Strategy<Value = T>, property: impl Fn(T) -> TestCaseResult) -> Result<()> {
    let config = Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&inputs, property).unwrap_or_else(|failure| panic!("{failure}"));
    Ok(())
}

fn every_way_of_reading_agrees_with_the_model<S: Space>(space: &S) -> Result<()> {
    holds(recipes(), |recipe| {
        let reads = |view: &mut View<u64, 3, S>, model: Model| {
            let (view, guard) = (&*view, view.read()?);
            let mut copy = View::<u64, 3, S>::zeros(space, "copy", model.extents)?;
            space.parallel_for("read", model.extents.map(|n| 0..n), kernel!(|i: [usize; 3]| copy[i] = view[i]))?;
            let indexed = Vec::from_iter(model.indices().map(|index| guard[index]));
            for elements in [view.to_vec()?, view.try_clone()?.to_vec()?, copy.to_vec()?, indexed] {
                prop_assert_eq!(&elements, &model.elements);
            }
            prop_assert_eq!(guard.as_slice(), view.is_row_major().then_some(&model.elements[..]));
            Ok(())
        };
        recipe.run(space, reads).map(drop)
    })
}

fn every_way_of_writing_touches_only_the_selected_elements<S: Space>(space: &S) -> Result<()> {
    const SHIFT: u64 = 1 << 40;
    holds((recipes(), 0..4), |(recipe, way)| {
        let mut expected = Vec::from_iter(0..recipe.extents.iter().product::<usize>() as u64);
        let actual = recipe.run(space, |view, model| {
            let new = Vec::from_iter(model.elements.iter().map(|old| if way == 0 { SHIFT } else { old + SHIFT }));
            model.elements.iter().zip(&new).for_each(|(&old, &new)| expected[old as usize] = new);
            match way {
                0 => view.fill(SHIFT)?,
                1 => view.copy_from_slice(&new)?,
                2 => {
                    space.parallel_for("add", model.extents.map(|n| 0..n), kernel!(|i: [usize; 3]| view[i] += SHIFT))?
                }
                _ => {
                    let mut guard = view.write()?;
                    model.indices().for_each(|index| guard[index] += SHIFT);
                }
            }
            Ok(())
        })?;
        prop_assert_eq!(actual, expected);
        Ok(())
    })
}

fn resizing_agrees_with_the_model<S: Space>(space: &S) -> Result<()> {
    holds((recipes(), uniform3(0..13usize)), |(recipe, extents)| {
        let mut view = recipe.base(space)?;
        view.resize(extents)?;
        let expected = indices(extents.map(|extent| 0..extent)).map(|index| {
            let kept = (0..3).all(|axis| index[axis] < recipe.extents[axis]);
            if kept { position(index, recipe.extents) as u64 } else { 0 }
        });
        prop_assert_eq!(view.to_vec()?, Vec::from_iter(expected));
        Ok(())
    })
}
