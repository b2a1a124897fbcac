//! Segments, unique index lists and slabs.

use granum::ErrorKind::Invalid;
use granum::prelude::*;
use granum::{Cause, Result, View};
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, prop_assert_eq};

use crate::properties::holds;
use crate::support::{assert_elements, assert_refused, fault_of, indices};
use crate::teams::leagues;

cases!(
    segments_agree_with_slices,
    offsets_are_accepted_if_they_are_sorted,
    bad_offsets_are_errors_that_name_the_position,
    teams_share_out_a_segment,
    unique_indices_choose_pieces,
    bad_indices_are_errors_that_name_the_position,
    validation_is_not_skipped_after_a_fault,
    a_validated_list_cannot_change_under_a_graph,
    a_slab_is_written_while_the_others_are_read,
);

fn segments_agree_with_slices<S: Space>(space: &S) -> Result<()> {
    holds((vec(0..400usize, 1..300), 1..3usize), |(mut starts, stride)| {
        starts.sort_unstable();
        let offsets = Offsets::new(&*View::from_slice(space, "starts", &starts)?)?;
        let mut whole = View::<[usize; 2], 1, S>::zeros(space, "values", [400 * stride])?;
        let mut values = whole.subview_mut(step(.., stride))?;
        let number = kernel!(segment = values.segments(&offsets), |i| {
            for k in 0..segment.len() {
                segment[k] = [i + 1, offsets[i] + k];
            }
        });
        space.parallel_for("number", 0..starts.len() - 1, number)?;
        let mut expected = vec![[0; 2]; 400 * stride];
        for (i, ends) in starts.windows(2).enumerate() {
            (ends[0]..ends[1]).for_each(|k| expected[k * stride] = [i + 1, k]);
        }
        prop_assert_eq!(offsets.end(), starts[starts.len() - 1]);
        prop_assert_eq!(whole.to_vec()?, expected);
        Ok(())
    })
}

fn offsets_are_accepted_if_they_are_sorted<S: Space>(space: &S) -> Result<()> {
    holds(vec(-1..4i32, 1..4), |starts| {
        let accepted = Offsets::new(&*View::from_slice(space, "starts", &starts)?).is_ok();
        prop_assert_eq!(accepted, starts.is_sorted() && starts[0] >= 0);
        Ok(())
    })
}

fn bad_offsets_are_errors_that_name_the_position<S: Space>(space: &S) -> Result<()> {
    let validated = |starts: &[i128]| Offsets::new(&*View::from_slice(space, "starts", starts)?);
    assert_refused(validated(&[]), Invalid, &["\"starts\" are empty"]);
    assert_refused(validated(&[0, 5, 3, 2]), Invalid, &["\"starts\"", "position 2: 3 is below the 5 before it"]);
    assert_refused(validated(&[-1, 5]), Invalid, &["position 0: -1 is outside every view"]);
    assert_refused(validated(&[0, 1 << 64]), Invalid, &["position 1: 18446744073709551616 is outside"]);
    let offsets = validated(&[0, 2, 5])?;
    let clear = |values: &mut View<u8, 1, S>, count| {
        space.parallel_for("clear", 0..count, kernel!(segment = values.segments(&offsets), |_| segment[0] = 1))
    };
    let mut values = View::<u8, 1, S>::zeros(space, "values", [5])?;
    assert_refused(clear(&mut values, 3), Invalid, &["\"starts\" give 2 segments"]);
    assert_refused(clear(&mut values.subview_mut(1..)?, 1), Invalid, &["reach 5 at position 2", "\"values\"", "[4]"]);
    let overrun = kernel!(segment = values.segments(&offsets), |_| segment[2] = 1);
    let outside = Cause::OutsideView { view: "values".into(), index: vec![2], extents: vec![2] };
    assert_eq!(fault_of(space, space.parallel_for("overrun", 0..2, overrun)).cause, outside);
    Ok(())
}

fn teams_share_out_a_segment<S: Space>(space: &S) -> Result<()> {
    let offsets = Offsets::new(&*View::from_slice(space, "starts", &[1u32, 1, 300, 333])?)?;
    for league in leagues(0..3) {
        let mut values = View::<usize, 1, S>::zeros(space, "values", [334])?;
        let number = kernel!(segment = values.segments(&offsets), |i| {
            lane_for(0..segment.len(), segment.elements(), |k, value| *value += offsets[i] as usize + k);
        });
        space.parallel_for("number", league.clone(), number)?;
        assert_elements(&values.to_vec()?, (0..333).chain([0]), league);
    }
    Ok(())
}

fn unique_indices_choose_pieces<S: Space>(space: &S) -> Result<()> {
    holds((Just(Vec::from_iter(0..300u16)).prop_shuffle(), 0..=300usize), |(order, len)| {
        let chosen = UniqueIndices::new(&*View::from_slice(space, "chosen", &order[..len])?, 300)?;
        let mut marks = View::<usize, 1, S>::zeros(space, "marks", [300])?;
        let mut table = View::<u16, 2, S>::zeros(space, "table", [300, 2])?;
        let write = kernel!(mark = chosen.select(marks.elements()), row = chosen.select(table.rows()), |i| {
            *mark += i + 1;
            row[1] = chosen[i];
        });
        space.parallel_for("write", 0..len, write)?;
        let (mut expected, mut rows) = (vec![0; 300], vec![[0; 2]; 300]);
        for (i, &index) in order[..len].iter().enumerate() {
            (expected[usize::from(index)], rows[usize::from(index)][1]) = (i + 1, index);
        }
        prop_assert_eq!((marks.to_vec()?, table.to_vec()?), (expected, rows.concat()));
        Ok(())
    })
}

fn bad_indices_are_errors_that_name_the_position<S: Space>(space: &S) -> Result<()> {
    let validated = |list: &[i32], bound| UniqueIndices::new(&*View::from_slice(space, "chosen", list)?, bound);
    let mut long = Vec::from_iter(0..40_000);
    (long[30_000], long[39_999]) = (17, 5);
    assert_refused(validated(&long, 40_000), Invalid, &["\"chosen\"", "position 30000: 17 is also at position 17"]);
    assert_refused(validated(&[0, 32], 32), Invalid, &["position 1: 32 is outside 0..32"]);
    assert_refused(validated(&[0, -1], 32), Invalid, &["position 1: -1 is outside 0..32"]);
    assert_refused(validated(&[0], 0), Invalid, &["position 0: 0 is outside 0..0"]);
    let chosen = validated(&[4, 1], 9)?;
    let mark = |marks: &mut View<u8, 1, S>, count| {
        space.parallel_for("mark", 0..count, kernel!(mark = chosen.select(marks.elements()), |_| *mark = 1))
    };
    let mut marks = View::<u8, 1, S>::zeros(space, "marks", [5])?;
    assert_refused(mark(&mut marks, 3), Invalid, &["2 indices in \"chosen\""]);
    assert_refused(mark(&mut marks.subview_mut(1..)?, 2), Invalid, &["\"chosen\" reach 4", "\"marks\"", "[4]"]);
    Ok(())
}

fn validation_is_not_skipped_after_a_fault<S: Space>(space: &S) -> Result<()> {
    let bad = View::from_slice(space, "bad", &[3usize, 1, 1])?;
    let fail = || space.parallel_for("fail", 0..1, kernel!(|i| assert!(i > 0))).err();
    let validations: [&dyn Fn() -> Result<()>; 2] =
        [&|| Offsets::new(&bad).map(drop), &|| UniqueIndices::new(&bad, 4).map(drop)];
    for validate in validations {
        let (reported, error) = (fail(), validate().expect_err("the list is invalid"));
        assert_eq!(reported.unwrap_or(error).fault().map(|fault| &*fault.kernel), Some("fail"));
        assert_refused(validate(), Invalid, &["position"]);
    }
    Ok(())
}

fn a_validated_list_cannot_change_under_a_graph<S: Space>(space: &S) -> Result<()> {
    let mut starts = View::from_slice(space, "starts", &[0usize, 1, 3])?;
    let (offsets, mut values) = (Offsets::new(&starts)?, View::<usize, 1, S>::zeros(space, "values", [3])?);
    let mut graph = space.record("lengths", || {
        space.parallel_for(
            "length",
            0..2,
            kernel!(segment = values.segments(&offsets), |_| segment[0] += segment.len()),
        )
    })?;
    starts.fill(1 << 40)?;
    graph.replay((&mut values, &offsets))?;
    drop(offsets);
    graph.replay(&mut values)?;
    assert_eq!(values.to_vec()?, [2, 4, 0]);
    Ok(())
}

fn a_slab_is_written_while_the_others_are_read<S: Space>(space: &S) -> Result<()> {
    let mut u = View::from_shape(space, "u", [4, 3, 50], &Vec::from_iter(0..600usize))?;
    let (mut own, others) = u.split_slab_mut(1, 1)?;
    space.parallel_for(
        "mix",
        [0..4, 0..50],
        kernel!(|[i, k]| own[[i, k]] += others[[i, 0, k]] * others[[3 - i, 2, 0]]),
    )?;
    let at = |[i, j, k]: [usize; 3]| 150 * i + 50 * j + k;
    let mixed = |[i, j, k]: [usize; 3]| at([i, j, k]) + if j == 1 { at([i, 0, k]) * at([3 - i, 2, 0]) } else { 0 };
    assert_elements(&u.to_vec()?, indices([0..4, 0..3, 0..50]).map(mixed), "the middle slab");

    let (_, others) = u.split_slab_mut(0, 2)?;
    let (stray, line) = (kernel!(|i| others[[i, 0, 7]]), line!());
    let fault = fault_of(space, space.parallel_reduce("stray", 0..4, Sum, stray));
    let message = "index [2, 0, 7] is in slab 2 of axis 0, which is being written";
    assert_eq!((fault.cause, fault.file, fault.line), (Cause::Panic(message.into()), file!(), line));
    assert_refused(u.split_slab_mut(1, 3), Invalid, &["\"u\"", "[4, 3, 50]", "no slab 3 along axis 1"]);
    assert_refused(u.split_slab_mut(3, 0), Invalid, &["no slab 0 along axis 3"]);
    Ok(())
}
