template: database
namespace: shop-data
values: {size: 3}
