//! Type signatures follow the basic types, and nothing else.

use mpi_datatype::{Datatype, Predefined, Signature};
use proptest::prelude::*;

use crate::model::recipe;
use crate::seeded;

fn digest(datatype: &Datatype, bytes: usize) -> Option<u64> {
    datatype.signature(bytes)?.digest()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_prefix_has_the_signature_of_its_runs(recipe in recipe()) {
        let (datatype, mut so_far) = (recipe.build(), Signature::EMPTY);
        for run in datatype.commit().runs(2).unwrap().take(40) {
            so_far = so_far.then(run.basic.datatype().signature(run.count * run.basic.size()).unwrap());
            let whole = datatype.signature(so_far.bytes()).unwrap();
            prop_assert_eq!((whole.digest(), whole.only_type()), (so_far.digest(), so_far.only_type()));
        }
    }
}

#[test]
fn order_and_type_count_but_synonyms_do_not() {
    use Predefined::*;
    let [int, float] = [Int, Float].map(Predefined::datatype);
    let record = |first, second| Datatype::structure([(1, 0, first), (1, 4, second)]).unwrap();
    assert_ne!(digest(&record(int, float), 16), digest(&record(float, int), 16));
    assert_ne!(digest(int, 16), digest(float, 16));
    assert_eq!(digest(int, 16), digest(Int32.datatype(), 16));
    assert_eq!((digest(Packed.datatype(), 16), digest(int, 6)), (None, None));
    assert_eq!(record(int, int).signature(12).unwrap().to_string(), "3 MPI_INT");
}

#[test]
fn deep_and_shared_types_take_no_time() {
    let mut datatype = Datatype::from(Predefined::Float);
    for depth in 0..20_000 {
        let twins = [(1, 0, &datatype), (usize::from(depth < 40), datatype.extent(), &datatype)];
        datatype = Datatype::structure(twins).unwrap();
    }
    assert_eq!(digest(&datatype, 4 << 40), digest(Predefined::Float.datatype(), 4 << 40));
}
